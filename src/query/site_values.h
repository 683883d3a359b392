// The values that a site has, by their names and by expressions.
#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "catalog/analysis.h"
#include "query/hit_program.h"
#include "query/recorded_sites.h"
#include "query/terms.h"
#include "site/site.h"

namespace sdt {

// Where a name's value comes from.
struct Field {
  enum class Source : std::uint8_t {
    absent,
    argument,  // of Site::args
    recorded,  // of RecordedSite::values, and no argument
    computed,  // of SiteValues::computed
    pid,
    tid,
    duration,
    stack,
    truth,  // `index` itself, as a boolean
    // The term in the slot `index`, which an earlier hit has fetched.
    during,
    entry,
    start,
  };
  Source source = Source::absent;
  std::uint16_t index = 0;
  auto operator<=>(const Field&) const = default;
};

// A Field as the input of a formula, and back.
Formula input_from(Field field, Type type);
Field field_of(const FormulaNode& input);

// What the terms of other hits are like, by their slots. Each may be null.
struct LentTerms {
  const Terms* terms = nullptr;
  const TermInfos* entry = nullptr;  // at a return: of its call's entry
  const TermInfos* during = nullptr;
  const TermInfos* start = nullptr;  // at an end that has found its start
};

// Its written name stands for its source, which is another reading than that of its own name.
inline bool has_second_reading(const Argument& argument) {
  return argument.source && !argument.written.empty();
}

// It has a file or comes from a recording.
struct SiteValues {
  struct Computed {
    ValueInfo info;
    Formula formula;  // null for one that has parts
    TypedValue value;
  };

  const Site& site;
  std::uint8_t word_size = 8;
  Analysis* analysis = nullptr;
  std::uint64_t type_infos = 0;  // bit N: string argument N points at a std::type_info
  const RecordedSite* recorded = nullptr;
  LentTerms lent;
  // The arguments of the question's other probes. By themselves they never mean a variable.
  const std::set<std::string>* argument_names = nullptr;
  bool sees_vector_registers = false;
  bool can_see_entry = true;  // a hidden probe can keep the registers that the call began with

  // Where it is absent, fault() may tell why.
  [[nodiscard]] Field find(const std::string& text, Role role) const;
  // The same for a term, which may be lent.
  [[nodiscard]] Field find(std::size_t slot, Role role) const;
  // An argument or a built-in value.
  [[nodiscard]] Field find_named(std::string_view name, Role role) const;
  [[nodiscard]] const ValueFault* fault(const std::string& text) const;

  // What its events show by default.
  [[nodiscard]] std::vector<Field> arguments() const;
  // An argument's second reading, or the text of a library's string whose address it is; else
  // absent.
  [[nodiscard]] Field text_behind(Field field) const;
  // Of one that has parts. `is_cut` tells that there are more.
  [[nodiscard]] std::vector<Field> parts_of(Field field, bool& is_cut) const;

  // All but the slot. The field must not be absent.
  [[nodiscard]] ValueInfo describe(Field field) const;
  // Of an argument of a live site, or of what is computed; else null.
  [[nodiscard]] Formula formula(Field field) const;
  // Why no hit will have it; empty if one may.
  [[nodiscard]] std::string obstacle(Field field) const;
  // The recorded value that gives it; null if there is none.
  [[nodiscard]] const ValueInfo* recorded_value(Field field) const;

  // What has been looked up so far.
  mutable std::deque<Computed> computed;
  mutable std::map<std::string, Field> known;
  mutable std::map<std::string, ValueFault> faults;
  mutable std::shared_ptr<const Surroundings> surroundings;

 private:
  [[nodiscard]] Field find_own(std::string_view name) const;
  [[nodiscard]] Field evaluate(const std::string& text, Role role,
                               std::optional<Wanted> as_operand) const;
  [[nodiscard]] Field add_computed(const std::string& name, const TypedValue& value,
                                   const Formula& formula) const;
  [[nodiscard]] ValueInfo describe_argument(std::size_t index) const;
};

}  // namespace sdt
