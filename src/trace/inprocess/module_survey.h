// What patching needs to know of a file, worked out once for all the processes that load it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "trace/inprocess/code_map.h"
#include "trace/inprocess/recipe.h"
#include "trace/plan.h"

namespace sdt::inprocess {

// The planned sites at one address.
struct Spot {
  LinkAddr address{};
  bool has_wide_nop = false;
  std::vector<const Recipe*> recipes;  // in firing order
  std::string obstacle;                // why it can be patched in no process; mostly empty
};

class ModuleSurvey {
 public:
  // `max_record_size` is what a chunk can hold.
  ModuleSurvey(const ModulePlan& plan, const Question& question, std::size_t max_record_size);
  ModuleSurvey(const ModuleSurvey&) = delete;
  ModuleSurvey& operator=(const ModuleSurvey&) = delete;

  [[nodiscard]] const CodeMap& code() const { return code_; }
  [[nodiscard]] const std::vector<Recipe>& recipes() const { return recipes_; }
  [[nodiscard]] const std::vector<Spot>& spots() const { return spots_; }  // by address

  // The segment with the string literals; null where there is none.
  [[nodiscard]] const Segment* constants() const { return constants_; }

 private:
  [[nodiscard]] std::string obstacle_to(const Spot& spot, std::size_t max_record_size) const;

  const ElfFile& file_;
  CodeMap code_;
  std::vector<Recipe> recipes_;
  std::vector<Spot> spots_;
  const Segment* constants_ = nullptr;
  bool relocates_text_ = false;
};

}  // namespace sdt::inprocess
