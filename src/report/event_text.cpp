#include "report/event_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "report/short_names.h"
#include "report/values.h"

namespace sdt {
namespace {

constexpr std::size_t kWidestProbeName = 48;

bool is_same(const ShownValue& a, const ShownValue& b) {
  return a.name == b.name && a.type() == b.type() && a.value->state == b.value->state &&
         a.value->text == b.value->text && a.value->bits == b.value->bits;
}

// A string that is shown says its own length.
bool is_length_of_another(const ShownValue& value, const std::vector<ShownValue>& all) {
  return !value.written.empty() && std::any_of(all.begin(), all.end(), [&](const ShownValue& text) {
    return text.reading != nullptr && names_length_of(value.written, text.written);
  });
}

}  // namespace

void append_values(std::string& out, const std::vector<ShownValue>& values,
                   const std::vector<ShownValue>& at_start, std::string_view lead) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const ShownValue each = values[i].better();
    if (i < at_start.size() && is_same(each, at_start[i].better())) continue;
    if (is_length_of_another(values[i], values)) continue;
    out.append(std::exchange(lead, " ")).append(printable(each.name)).append(1, '=');
    if (each.info != nullptr && is_null_string(*each.value, *each.info)) {
      out += "<null>";
    } else if (const std::string* name = enumerator_of(*each.value, each.info)) {
      out += printable(*name);
    } else {
      append_text_value(out, *each.value, each.type());
    }
  }
}

std::string time_and_thread(std::uint64_t time, std::uint64_t origin, std::uint32_t pid,
                            std::uint32_t tid) {
  const std::uint64_t microseconds = (std::max(time, origin) - origin) / 1000;
  return fmt::format("{:>4}.{:06} {:>7} {:>7}  ", microseconds / 1000000, microseconds % 1000000,
                     pid, tid);
}

void TextEvents::learn_new_sites() {
  if (names_.size() == sites_.size()) return;
  const ShortNames short_names(sites_);
  names_.clear();
  while (names_.size() < sites_.size()) {
    const SitePlan& plan = *sites_.all()[names_.size()];
    names_.push_back(printable(short_names.of(probe_name(plan.site))));
    if (!names_matches(plan.role) || plan.question != id_) continue;
    name_width_ = std::max(name_width_, std::min(names_.back().size(), kWidestProbeName));
  }
}

void TextEvents::on_event(const Event& event) {
  learn_new_sites();
  const Event& first = first_hit(event);
  const bool is_pair = event.start != nullptr;
  std::string& out = output_.buffer();
  if (!std::exchange(has_header_, true)) {
    has_durations_ = question_.pairs || question_.has_spans;
    out += fmt::format("{:>11} {:>7} {:>7}  {}{:<{}}  ARGS\n", "TIME", "PID", "TID",
                       has_durations_ ? "DURATION  " : "", "PROBE", name_width_);
  }
  out += time_and_thread(first.time, origin_, first.pid, first.tid);
  const auto duration = event.duration();
  if (has_durations_) out += fmt::format("{:>8}  ", duration ? duration_text(*duration) : "-");
  const std::string& name = names_[raw(first.plan->id)];
  out.append(name).append(std::max(name_width_, name.size()) - name.size() + 1, ' ');
  const std::vector<ShownValue>& values = shown_.of(event, first);
  append_values(out, values, {}, " ");
  if (is_pair) {
    at_start_ = values;
    append_values(out, shown_.of(event, event), at_start_, " -> ");
  }
  out.erase(out.find_last_not_of(' ') + 1);
  out += '\n';
  if (first.stack != nullptr) {
    for (const StackFrame& frame : first.stack->frames) {
      out += "        " + printable(frame_text(frame)) + "\n";
    }
    if (first.stack->is_cut) out += "        [truncated]\n";
  }
  output_.flush_if_full();
}

}  // namespace sdt
