#include "report/shown_values.h"

#include "query/terms.h"

namespace sdt {

ShownValues::ShownValues(const Question& question)
    : question_(question), slots_(Terms(question).shown) {}

const std::vector<ShownValue>& ShownValues::of(const Event& match, const Event& hit) {
  values_.clear();
  const std::vector<ValueInfo>& own = hit.plan->program->arguments;
  const auto add_own = [&](const Event& from, std::string_view whole) {
    for (const ValueInfo& info : from.plan->program->arguments) {
      if (info.is_length || !info.reads.empty() || info.part_of != whole) continue;
      values_.push_back({info.name, &from.values[info.slot], &info, info.written});
    }
  };
  add_own(hit, "");
  for (std::size_t i = 0; question_.shown && &hit == &first_hit(match) && i < slots_.size(); ++i) {
    const std::string& label = (*question_.shown)[i].label;
    const ValueInfo* info = term_info(*hit.plan, *match.plan, slots_[i]);
    if (info != nullptr && info->has_parts) {
      add_own(hit.plan->program->terms[slots_[i]] ? hit : match, label);
    } else {
      values_.push_back({label, &term_value(match, slots_[i]), info});
    }
  }
  for (const ValueInfo& info : own) {
    for (std::size_t i = 0; !info.reads.empty() && i < values_.size(); ++i) {
      ShownValue& shown = values_[i];
      if (shown.name != info.reads || (shown.written.empty() && !was_read(hit.values[info.slot])))
        continue;
      shown.reading = &hit.values[info.slot];
      shown.reading_info = &info;
    }
  }
  return values_;
}

}  // namespace sdt
