#include "tracefs/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/blocked_signals.h"
#include "base/error.h"

namespace sdt {
namespace {

// A descriptor's number differs from run to run, so a line's path is no part of what it says.
std::multiset<std::string> without_paths(const std::vector<std::string>& lines) {
  std::multiset<std::string> tails;
  for (const std::string& line : lines) tails.emplace(after_path(line));
  return tails;
}

std::set<FileId> file_ids(const UprobeEvent& event) {
  std::set<FileId> ids;
  for (const ProbedFile& file : event.files) ids.insert(file.id);
  return ids;
}

bool covers(const auto& whole, const auto& part) {
  return std::includes(whole.begin(), whole.end(), part.begin(), part.end());
}

// The kernel looked each path up anew, and offsets from one file would corrupt another.
void require_same_files(const EventPlan& plan) {
  for (const auto& [path, id] : plan.paths) {
    if (file_id_at(path) != id) throw Error({path, "was replaced while attaching", "try again"});
  }
}

}  // namespace

EventSession::EventSession(const std::optional<std::string>& tracefs_directory)
    : tracefs_(tracefs_directory),
      records_(registry_.load()),
      in_kernel_(tracefs_.uprobe_events()) {}

// Someone may have deleted the event behind our back, and made another of that name.
bool EventSession::is_in_kernel(const UprobeEvent& record) const {
  const auto found = in_kernel_.find(record.name);
  return found != in_kernel_.end() && !record.lines.empty() && !record.files.empty() &&
         std::count(found->second.begin(), found->second.end(), record.lines.front()) > 0;
}

std::vector<UprobeEvent> EventSession::our_events() const {
  std::vector<UprobeEvent> events = records_;
  std::erase_if(events, [&](const UprobeEvent& record) { return !is_in_kernel(record); });
  return events;
}

bool EventSession::is_already_added(const UprobeEvent& wanted) const {
  const std::string subject = wanted.name.for_perf();
  if (!in_kernel_.contains(wanted.name) && !tracefs_.has_event(wanted.name)) return false;
  const auto record = std::find_if(records_.begin(), records_.end(), [&](const UprobeEvent& each) {
    return each.name == wanted.name;
  });
  if (record == records_.end() || !is_in_kernel(*record)) {
    throw Error(
        {subject, "someone else's event has this name", "choose another group with --group"});
  }
  const bool has_our_files = covers(file_ids(*record), file_ids(wanted));
  if (has_our_files &&
      covers(without_paths(in_kernel_.at(wanted.name)), without_paths(wanted.lines))) {
    return true;
  }
  const std::string& holder = record->files.begin()->path;
  const char* const how = has_our_files                          ? " with other sites or arguments"
                          : holder == wanted.files.begin()->path ? " as it was then"
                                                                 : "";
  throw Error({subject, fmt::format("this name is already attached to {}{}", holder, how),
               fmt::format("choose another group with --group, or run `sdt-attach --remove '{}'`",
                           holder)});
}

void EventSession::add(const EventPlan& plan, bool enable) {
  std::vector<const UprobeEvent*> missing;
  for (const UprobeEvent& event : plan.events) {
    if (!is_already_added(event)) missing.push_back(&event);
  }
  const BlockedSignals blocked;
  // Recorded first, so that --remove finds them even if this process is killed.
  const std::vector<UprobeEvent> records_before = records_;
  for (const UprobeEvent* event : missing) {
    forget(event->name);
    records_.push_back(*event);
  }
  if (!missing.empty()) registry_.save(records_);

  std::vector<EventName> defined;
  std::vector<EventName> enabled;
  try {
    for (const UprobeEvent* event : missing) {
      defined.push_back(event->name);
      tracefs_.define(event->name, event->lines);
    }
    require_same_files(plan);
    // Only now: older kernels do not arm a site that is appended to an enabled event.
    for (const UprobeEvent& event : plan.events) {
      if (!enable || tracefs_.is_enabled(event.name)) continue;
      tracefs_.set_enabled(event.name, true);
      enabled.push_back(event.name);
    }
  } catch (const Error&) {
    undo(defined, enabled);
    registry_.save(records_ = records_before);
    throw;
  }
  for (const UprobeEvent* event : missing) in_kernel_[event->name] = event->lines;
}

void EventSession::undo(const std::vector<EventName>& defined,
                        const std::vector<EventName>& enabled) {
  for (const EventName& name : enabled) tracefs_.set_enabled(name, false);
  for (const EventName& name : defined) tracefs_.remove(name);
}

void EventSession::remove(const EventName& name) {
  const auto record = std::find_if(records_.begin(), records_.end(),
                                   [&](const UprobeEvent& each) { return each.name == name; });
  const std::vector<std::string>& lines = in_kernel_.at(name);
  if (!covers(std::set(record->lines.begin(), record->lines.end()),
              std::set(lines.begin(), lines.end()))) {
    throw Error({name.for_perf(), "someone else has added sites to this event",
                 "remove it with `perf probe -d` once they are done"});
  }
  const BlockedSignals blocked;
  const bool was_enabled = tracefs_.is_enabled(name);
  if (was_enabled) tracefs_.set_enabled(name, false);
  try {
    tracefs_.remove(name);
  } catch (const Error&) {
    if (was_enabled) tracefs_.set_enabled(name, true);
    throw;
  }
  in_kernel_.erase(name);
  forget(name);
  registry_.save(records_);
}

void EventSession::forget(const EventName& name) {
  std::erase_if(records_, [&](const UprobeEvent& record) { return record.name == name; });
}

}  // namespace sdt
