// Removal goes by our record of the events, so it works once their file is gone.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/messages.h"
#include "base/output.h"
#include "base/text.h"
#include "commands/attach/attach.h"
#include "tracefs/session.h"

namespace sdt {
namespace {

// What a target is, or was, called in the record.
std::vector<ProbedFile> files_of_target(const AttachOptions& options) {
  std::vector<ProbedFile> files;
  if (options.pid) {
    for (const Module& module : read_modules(to_pid(*options.pid)).modules) {
      files.push_back({.id = module.file->id()});
    }
  }
  for (const std::string& path : options.files) {
    std::error_code ignored;
    const auto absolute =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
    files.push_back({file_id_at(path).value_or(FileId{}), printable(absolute.string())});
  }
  return files;
}

bool probes_any(const UprobeEvent& event, const std::vector<ProbedFile>& files) {
  return std::find_first_of(event.files.begin(), event.files.end(), files.begin(), files.end(),
                            [](const ProbedFile& a, const ProbedFile& b) {
                              return a.id == b.id || a.path == b.path;
                            }) != event.files.end();
}

bool describes_function_event(const Description& description, const UprobeEvent& event) {
  const std::string_view unadorned =
      std::string_view(event.function).substr(0, event.function.find('('));
  if (!description.function.empty() && !glob_match(description.function, event.function) &&
      !glob_match(description.function, unadorned)) {
    return false;
  }
  if (event.probe == "entry") return description.entry;
  if (event.probe == "return") return description.returns;
  return description.all_instructions ||
         (description.offset && description.offset == parse_unsigned(event.probe, 16));
}

// As when attaching, a name that some event has exactly is no alias for others.
std::vector<UprobeEvent> described_events(const std::vector<UprobeEvent>& events,
                                          const std::vector<Description>& descriptions) {
  const auto match = [](const Description& description, const UprobeEvent& event) {
    if (!matches_module(description, event.files.begin()->path, true)) return NameMatch::none;
    if (event.function.empty()) return match_marker(description, event.provider, event.probe);
    return describes_function_event(description, event) ? NameMatch::exact : NameMatch::none;
  };
  std::set<EventName> chosen;
  for (const Description& description : descriptions) {
    NameMatch needed = NameMatch::alias;
    for (const UprobeEvent& event : events) {
      if (!has_wildcard(description.name)) needed = std::max(needed, match(description, event));
    }
    for (const UprobeEvent& event : events) {
      if (match(description, event) >= needed) chosen.insert(event.name);
    }
  }
  std::vector<UprobeEvent> kept = events;
  std::erase_if(kept, [&](const UprobeEvent& event) { return !chosen.contains(event.name); });
  return kept;
}

std::vector<UprobeEvent> events_to_remove(const AttachOptions& options,
                                          std::vector<UprobeEvent> events) {
  const std::vector<ProbedFile> files = files_of_target(options);
  std::erase_if(events, [&](const UprobeEvent& event) {
    return (!files.empty() && !probes_any(event, files)) ||
           (options.group && event.name.group != *options.group);
  });
  if (options.descriptions.empty()) return events;
  return described_events(events, parse_descriptions(options.descriptions));
}

}  // namespace

int remove_events(const AttachOptions& options) {
  EventSession session(options.tracefs);
  const std::vector<UprobeEvent> events = events_to_remove(options, session.our_events());
  if (events.empty())
    note("nothing to remove: no event of ours matches; `sdt-attach --list` shows them");
  Output output;
  int status = 0;
  for (const UprobeEvent& event : events) {
    try {
      if (!options.dry_run) session.remove(event.name);
      output.write((options.dry_run ? "-:" + event.name.path() : event.name.for_perf()) + "\n");
    } catch (const Error& error) {
      report_error(error);
      status = 1;
    }
  }
  output.flush();
  return status;
}

}  // namespace sdt
