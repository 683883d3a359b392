#include "report/doubts.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "base/message_hooks.h"
#include "query/fields.h"
#include "report/json.h"
#include "report/values.h"

namespace sdt {
namespace {

constexpr std::size_t kMostValueWarnings = 10;

void begin_line(std::string& out, std::string_view type) {
  out += fmt::format(R"({{"type":"{}","time":{})", type, monotonic_now());
}

void append_text_member(std::string& out, std::string_view name, std::string_view text) {
  out += fmt::format(R"(,"{}":)", name);
  append_json_string(out, text);
}

}  // namespace

void append_json_warning(std::string& out, std::string_view message) {
  begin_line(out, "warning");
  append_text_member(out, "message", message);
  out += "}\n";
}

void append_json_skip(std::string& out, const SkippedSites& skipped) {
  begin_line(out, "skipped");
  append_text_member(out, "probe", skipped.probe);
  append_text_member(out, "file", skipped.file);
  out += ",\"address\":";
  append_json_hex(out, raw(skipped.address));
  append_text_member(out, "reason", skipped.reason);
  out += fmt::format(",\"sites\":{}}}\n", skipped.count);
}

void append_json_loss(std::string& out, std::string_view reason, std::uint64_t count) {
  begin_line(out, "lost");
  append_text_member(out, "reason", reason);
  out += fmt::format(",\"count\":{}}}\n", count);
}

void UnavailableValues::check(const Event& event) {
  if (event.start != nullptr) check(*event.start);
  const Site& site = event.plan->site;
  for (std::size_t i = 0; i < event.args.size(); ++i) {
    if (!failed_to_read(event.args[i])) continue;
    const Argument& argument = site.args[i];
    if (argument.is_length || (event.plan->binding->used_args >> i & 1) == 0) continue;
    if (!is_null_string(event.args[i], argument) && is_new(event.args[i], argument)) {
      tell(probe_name(site), event.args[i], argument);
    }
  }
}

void UnavailableValues::check(const Summary& summary) {
  for (const SummaryEntry& entry : summary.entries) {
    for (const SummaryKey& key : entry.keys) {
      if (key.argument == nullptr || !failed_to_read(key.view())) continue;
      if (is_new(key.view(), *key.argument)) tell(entry.probe, key.view(), *key.argument);
    }
  }
}

bool UnavailableValues::is_new(const Value& value, const Argument& argument) {
  return seen_.emplace(&argument, value.state).second;
}

void UnavailableValues::tell(const std::string& probe, const Value& value,
                             const Argument& argument) {
  if (told_.size() > kMostValueWarnings || !told_.emplace(probe, argument.name).second) return;
  const std::string text = fmt::format("{}: {} is unavailable: {}", probe, argument.name,
                                       unavailable_reason(value, &argument));
  if (told_.size() > kMostValueWarnings) {
    warn_beside_data("further values are unavailable; --json gives the reason with each");
  } else if (!planner_.has_warned(text)) {
    warn_beside_data(text);
  }
}

}  // namespace sdt
