#include "report/timeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "query/fields.h"
#include "report/json.h"
#include "report/values.h"

namespace sdt {
namespace {

constexpr std::size_t kMaxOpenMarkBytes = 32 << 20;

constexpr std::pair<std::string_view, Role> kPairEndings[] = {
    {"start", Role::start}, {"begin", Role::start}, {"entry", Role::start}, {"enter", Role::start},
    {"done", Role::end},    {"end", Role::end},     {"return", Role::end},  {"exit", Role::end},
    {"finish", Role::end},  {"stop", Role::end},    {"leave", Role::end},
};

std::string microseconds_text(std::uint64_t nanoseconds) {
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

std::size_t mark_bytes(const auto& mark) {
  return sizeof mark + mark.name.size() + mark.args.size();
}

}  // namespace

Timeline::Timeline(const std::string& path, const Question& question, const Planner& planner)
    : output_(path), question_(question), planner_(planner) {
  output_.write(R"({"otherData":{"schema":1},"displayTimeUnit":"ns","traceEvents":[)");
}

void Timeline::learn_new_sites() {
  while (names_.size() < planner_.site_count()) {
    const SiteId id{static_cast<std::uint32_t>(names_.size())};
    const std::string probe = probe_name(planner_.site(id).site);
    SiteName& name = names_.emplace_back(SiteName{probe});
    const std::size_t separator = probe.find_last_of(":_-.");
    for (const auto& [ending, role] : kPairEndings) {
      if (std::string_view(probe).substr(separator + 1) != ending) continue;
      name = {probe.substr(0, probe.find_last_not_of(":_-.", separator) + 1), role};
      stems_[name.stem] |= role == Role::start ? 1 : 2;
    }
  }
}

// Named by its keys, if the question has any.
Timeline::Mark Timeline::make_mark(const Event& event) {
  const Event& first = first_hit(event);
  const SiteName& name = names_[raw(first.plan->id)];
  Mark mark{.name = name.role == Role::start ? name.stem : probe_name(first.plan->site),
            .time = first.time,
            .stack_pointer = is_function_probe(first.plan->site.kind) ? first.stack_pointer : 0,
            .pid = first.pid,
            .tid = first.tid};
  std::vector<std::string> keys;
  for (std::size_t i = 0; i < question_.keys.size(); ++i) {
    const Event& hit = giver(event, [i](const Binding& binding) { return binding.keys[i]; });
    const Field field = hit.plan->binding->keys[i];
    if (field == Field{}) continue;
    keys.push_back(bare_value(field_value(hit, field), field_type(hit.plan->site, field)));
  }
  if (!keys.empty()) mark.name = join(keys, " ");
  hits_.append(mark.args, first);
  return mark;
}

void Timeline::on_event(const Event& event) {
  learn_new_sites();
  Mark mark = make_mark(event);
  if (event.start != nullptr) {
    std::string end_args;
    hits_.append(end_args, event);
    return write_slice(mark, event.time, end_args);
  }
  // A filter may take one half of a pair, and the other would then meet the wrong partner.
  const SiteName& name = names_[raw(event.plan->id)];
  if (name.role != Role::single && stems_[name.stem] == 3 && question_.filter.branches.empty()) {
    const Track track(event.tid, name.stem);
    if (name.role == Role::start) return open(track, std::move(mark));
    if (close(track, mark)) return;
  }
  if (name.role == Role::start && question_.keys.empty()) mark.name = probe_name(event.plan->site);
  write_instant(mark);
}

void Timeline::open(const Track& track, Mark start) {
  if (open_bytes_ > kMaxOpenMarkBytes) write_open_starts();
  open_bytes_ += mark_bytes(start);
  open_[track].push_back(std::move(start));
}

bool Timeline::close(const Track& track, const Mark& end) {
  const auto found = open_.find(track);
  if (found == open_.end()) return false;
  std::deque<Mark>& starts = found->second;
  const auto start = std::find_if(starts.rbegin(), starts.rend(), [&](const Mark& each) {
    return each.stack_pointer == end.stack_pointer;
  });
  if (start == starts.rend()) return false;
  write_slice(*start, end.time, end.args);
  open_bytes_ -= mark_bytes(*start);
  starts.erase(std::prev(start.base()));
  if (starts.empty()) open_.erase(found);
  return true;
}

void Timeline::write_open_starts() {
  for (auto& [track, starts] : std::exchange(open_, {})) {
    for (Mark& start : starts) {
      start.name += " (unended)";
      write_instant(start);
    }
  }
  open_bytes_ = 0;
}

void Timeline::write_instant(const Mark& mark) { write(mark, R"("ph":"i","s":"t")", ""); }

void Timeline::write_slice(const Mark& start, std::uint64_t end_time, const std::string& end_args) {
  write(start, R"("ph":"X","dur":)" + microseconds_text(end_time - start.time),
        ",\"end\":{" + end_args + "}");
}

void Timeline::write(const Mark& mark, std::string_view phase, std::string_view more_args) {
  std::string& out = output_.buffer();
  out += std::exchange(is_empty_, false) ? "\n{\"name\":" : ",\n{\"name\":";
  append_json_string(out, mark.name);
  out += fmt::format(R"(,"cat":"sdt",{},"ts":{},"pid":{},"tid":{},"args":{{{}{}}}}})", phase,
                     microseconds_text(mark.time), mark.pid, mark.tid, mark.args, more_args);
  output_.flush_if_full();
}

void Timeline::finish() {
  write_open_starts();
  output_.write("\n]}\n");
  output_.flush();
}

}  // namespace sdt
