#include "report/event_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "query/fields.h"
#include "report/values.h"

namespace sdt {
namespace {

constexpr std::size_t kWidestProbeName = 48;

// Many ends repeat their start's arguments, and a line need not.
bool repeats_start(const Event& hit, std::size_t index) {
  const Event* start = hit.start;
  if (start == nullptr || index >= start->args.size()) return false;
  const Argument& arg = hit.plan->site.args[index];
  const Argument& earlier = start->plan->site.args[index];
  const Value& value = hit.args[index];
  const Value& before = start->args[index];
  return arg.name == earlier.name && arg.type == earlier.type && value.state == before.state &&
         (arg.type.kind == Kind::string ? value.text == before.text : value.bits == before.bits);
}

void append_arguments(std::string& out, const Event& hit, std::string_view lead) {
  const std::vector<Argument>& args = hit.plan->site.args;
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (args[i].is_length || repeats_start(hit, i)) continue;
    out.append(std::exchange(lead, " ")).append(args[i].name).append(1, '=');
    if (is_null_string(hit.args[i], args[i])) {
      out += "<null>";
    } else {
      append_text_value(out, hit.args[i], args[i].type);
    }
  }
}

}  // namespace

void TextEvents::learn_new_sites() {
  while (names_.size() < planner_.site_count()) {
    const SitePlan& plan = planner_.site(SiteId{static_cast<std::uint32_t>(names_.size())});
    names_.push_back(printable(probe_name(plan.site)));
    if (plan.binding->role == Role::end) continue;
    name_width_ = std::max(name_width_, std::min(names_.back().size(), kWidestProbeName));
  }
}

void TextEvents::on_event(const Event& event) {
  learn_new_sites();
  const Event& first = first_hit(event);
  const bool is_pair = event.start != nullptr;
  std::string& out = output_.buffer();
  if (!std::exchange(has_header_, true)) {
    out += fmt::format("{:>11} {:>7} {:>7}  {}{:<{}}  ARGS\n", "TIME", "PID", "TID",
                       is_pair ? "DURATION  " : "", "PROBE", name_width_);
  }
  const std::uint64_t microseconds = (std::max(first.time, origin_) - origin_) / 1000;
  out += fmt::format("{:>4}.{:06} {:>7} {:>7}  ", microseconds / 1000000, microseconds % 1000000,
                     event.pid, event.tid);
  if (is_pair) out += fmt::format("{:>8}  ", duration_text(event.time - first.time));
  const std::string& name = names_[raw(first.plan->id)];
  out.append(name).append(std::max(name_width_, name.size()) - name.size() + 1, ' ');
  append_arguments(out, first, " ");
  if (is_pair) append_arguments(out, event, " -> ");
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
