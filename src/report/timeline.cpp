#include "report/timeline.h"

#include <fmt/format.h>

#include "base/text.h"
#include "query/pairings.h"
#include "report/values.h"

namespace sdt {
namespace {

std::string microseconds_text(std::uint64_t nanoseconds) {
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

}  // namespace

Timeline::Timeline(Output& output, const Question& question)
    : output_(output), question_(question), json_(output.buffer()), hits_(question) {
  json_.begin_object().key("otherData").begin_object().key("schema").number(std::uint64_t{1});
  json_.end_object().key("displayTimeUnit").string("ns").key("traceEvents").begin_array();
}

// By its keys, if the question has any.
std::string Timeline::name_of(const Event& event) const {
  const Event& first = first_hit(event);
  std::vector<std::string> keys;
  for (std::size_t slot = 0; slot < question_.keys.size(); ++slot) {
    const ValueInfo* info = term_info(*first.plan, *event.plan, slot);
    if (info != nullptr) keys.push_back(bare_value(term_value(event, slot), info->type));
  }
  if (!keys.empty()) return join(keys, " ");
  const Site& site = first.plan->site;
  if (first.plan->role != Role::start) return probe_name(site);
  NamedHalf half = half_by_name(site);
  return half.role == Role::start ? std::move(half.stem) : probe_name(site);
}

void Timeline::begin_item(const Event& event, std::string_view phase, std::uint64_t time) {
  const Event& first = first_hit(event);
  json_.on_new_line(0).begin_object();
  json_.key("name").string(name_of(event) + (event.is_unended ? " (unended)" : ""));
  json_.key("cat").string("sdt").key("ph").string(phase);
  if (phase == "X") {
    json_.key("dur").verbatim(microseconds_text(event.time - first.time));
  } else if (phase == "i") {
    json_.key("s").string("t");
  } else {
    json_.key("id").hex(async_slices_);
  }
  json_.key("ts").verbatim(microseconds_text(time));
  json_.key("pid").number(std::uint64_t{first.pid}).key("tid").number(std::uint64_t{first.tid});
}

// Viewers drop a thread's slices that cross. Requests, which are paired by a value, are no part of
// any thread's work.
bool Timeline::is_async(const Event& event) {
  if (event.start == nullptr) return false;
  const auto& span = event.plan->site.span;
  const bool is_request = question_.match || (span && !span->token);
  return is_request || event.thread() != event.start->thread() ||
         !nesting_.add(event.thread(), event.start->time, event.time);
}

void Timeline::on_thread_name(const ThreadName& thread) {
  constexpr std::size_t kMostNames = 1 << 18;
  if (thread_names_.size() == kMostNames) return;
  if (!thread.name.empty()) thread_names_[{thread.pid, thread.tid}] = thread.name;
  if (!thread.process_name.empty()) process_names_[thread.pid] = thread.process_name;
}

void Timeline::write_name(std::string_view kind, std::uint32_t pid, std::uint32_t tid,
                          std::string_view name) {
  json_.on_new_line(0).begin_object().key("name").string(kind).key("cat").string("sdt");
  json_.key("ph").string("M").key("ts").number(std::uint64_t{0});
  json_.key("pid").number(std::uint64_t{pid}).key("tid").number(std::uint64_t{tid});
  json_.key("args").begin_object().key("name").string(name).end_object().end_object();
  output_.flush_if_full();
}

void Timeline::on_event(const Event& event) {
  const Event& first = first_hit(event);
  const bool has_own_track = is_async(event);
  async_slices_ += has_own_track ? 1 : 0;
  begin_item(event, has_own_track ? "b" : event.start != nullptr ? "X" : "i", first.time);
  hits_.write(json_.key("args").begin_object(), event, first);
  if (event.start != nullptr) {
    Event end = event;
    end.stack = nullptr;
    hits_.write(json_.key("end").begin_object(), end, end);
    json_.end_object();
  }
  json_.end_object().end_object();
  if (has_own_track) {
    begin_item(event, "e", event.time);
    json_.end_object();
  }
  output_.flush_if_full();
}

void Timeline::finish() {
  for (const auto& [pid, name] : process_names_) write_name("process_name", pid, pid, name);
  for (const auto& [ids, name] : thread_names_)
    write_name("thread_name", ids.first, ids.second, name);
  output_.write("\n");
  json_.end_array().end_object().end_line();
  output_.flush();
}

}  // namespace sdt
