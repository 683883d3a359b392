// What the agent records at a site, and how that record becomes the site's values again.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/byte_reader.h"
#include "query/event.h"
#include "query/plan.h"
#include "query/question.h"
#include "source/inprocess/agent/shared.h"

namespace sdt::inprocess {

// The most that a record can take, for a site with as many strings as a marker can have.
std::size_t max_record_size(const Question& question);

struct RecordedStack {
  std::uint64_t image = 0;
  std::span<const std::uint64_t> registers;  // the instruction pointer last
  Bytes bytes;
};

class Recipe {
 public:
  // `file` tells which memory is always there; without it the agent checks every read.
  Recipe(const SitePlan& plan, const Question& question, const ElfFile* file);

  [[nodiscard]] const SitePlan& plan() const { return *plan_; }
  [[nodiscard]] const sdt_recipe& header() const { return header_; }
  [[nodiscard]] std::vector<sdt_step> steps(LoadBias bias) const;

  // Fills in one value for each of the site's arguments; they point into `body`. False if the
  // record does not fit the recipe.
  bool decode(std::span<const std::uint64_t> body, std::span<Value> values,
              RecordedStack& stack) const;

 private:
  struct Step {
    sdt_step step{};
    bool is_in_module = false;  // the displacement is a LinkAddr
    std::uint8_t argument = 0;
    Kind kind = Kind::integer;
  };

  void add_step(std::size_t argument, const ElfFile* file);
  void add_string(Step& step, const Argument& argument) const;
  [[nodiscard]] bool is_plain() const { return (header_.flags & SDT_RECIPE_PLAIN) != 0; }

  const SitePlan* plan_;
  std::uint32_t string_size_;
  sdt_recipe header_{};
  std::vector<Step> steps_;
};

}  // namespace sdt::inprocess
