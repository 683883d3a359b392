#include "report/doubts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/message_hooks.h"
#include "report/values.h"

namespace sdt {
namespace {

constexpr std::size_t kMostValueWarnings = 10;

}  // namespace

void UnavailableValues::check(const Event& event) {
  if (std::none_of(event.values.begin(), event.values.end(), failed_to_read) &&
      event.start == nullptr) {
    return;
  }
  if (event.start != nullptr) check(*event.start);
  const auto check_value = [&](const ValueInfo& info) {
    const Value& value = event.values[info.slot];
    if (!failed_to_read(value) || info.is_length || !info.reads.empty() ||
        is_null_string(value, info))
      return;
    if (is_new(value, info)) tell(probe_name(event.plan->site), value, info);
  };
  const HitProgram& program = *event.plan->program;
  for (const ValueInfo& info : program.arguments) check_value(info);
  for (const auto& info : program.terms) {
    if (info && !info->is_operand &&
        term_info(*first_hit(event).plan, *event.plan, info->slot) == &*info) {
      check_value(*info);
    }
  }
}

void UnavailableValues::check(const Summary& summary) {
  for (const SummaryEntry& entry : summary.entries) {
    for (const SummaryKey& key : entry.keys) {
      if (key.info == nullptr || !failed_to_read(key.view())) continue;
      if (is_new(key.view(), *key.info)) tell(entry.probe, key.view(), *key.info);
    }
  }
}

bool UnavailableValues::is_new(const Value& value, const ValueInfo& info) {
  return seen_.emplace(&info, value.state).second;
}

void UnavailableValues::tell(const std::string& probe, const Value& value, const ValueInfo& info) {
  if (told_.size() > kMostValueWarnings || !told_.emplace(probe, info.name).second) return;
  const std::string text =
      fmt::format("{}: {} is unavailable: {}", probe, info.name, unavailable_reason(value, &info));
  if (told_.size() > kMostValueWarnings) {
    warn_beside_data("further values are unavailable; --json gives the reason with each");
  } else if (!planner_.has_warned(text)) {
    warn_beside_data(text);
  }
}

}  // namespace sdt
