#include "report/shown_values.h"

#include "query/terms.h"

namespace sdt {

ShownValues::ShownValues(const Question& question)
    : question_(question), slots_(Terms(question).shown) {}

const std::vector<ShownValue>& ShownValues::of(const Event& match, const Event& hit) {
  values_.clear();
  for (const ValueInfo& info : hit.plan->program->arguments) {
    if (!info.is_length)
      values_.push_back({info.name, &hit.values[info.slot], &info, info.written});
  }
  if (&hit != &first_hit(match)) return values_;
  for (std::size_t i = 0; question_.shown && i < slots_.size(); ++i) {
    values_.push_back({(*question_.shown)[i].label, &term_value(match, slots_[i]),
                       term_info(*hit.plan, *match.plan, slots_[i])});
  }
  return values_;
}

}  // namespace sdt
