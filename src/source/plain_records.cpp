#include "source/plain_records.h"

#include "query/planner.h"

namespace sdt {
namespace {

PlainForm form_of(const SitePlan& plan) {
  const HitProgram& program = *plan.program;
  const std::uint32_t count = program.value_count();
  std::vector<ValueInfo> kept = program.arguments;
  for (const std::uint8_t slot : program.pairing.all()) kept.push_back({.slot = slot});
  if (plan.role != Role::single || count != kept.size() || count > 8) return {};
  PlainForm form{raw(plan.id) | std::uint64_t{hit_pack(count, hit_texts_at(count))} << 32, 0,
                 plan.question};
  for (std::uint32_t slot = 0; slot < count; ++slot) {
    if (kept[slot].slot != slot || kept[slot].type.kind == Kind::string) return {};
    form.tags |= std::uint64_t{hit_tag(HIT_READ, kind_of(kept[slot].type))} << 8 * slot;
  }
  return form;
}

}  // namespace

void update_plain_forms(const Planner& planner, std::vector<PlainForm>& forms) {
  for (const SitePlan* plan : planner.sites().all().subspan(forms.size())) {
    const bool is_recorded = planner.question(plan->question).is_recorded();
    forms.push_back(is_recorded ? form_of(*plan) : PlainForm{});
  }
}

}  // namespace sdt
