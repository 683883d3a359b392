// Removal goes by our record of the events, so it works once their file is gone.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/messages.h"
#include "base/output.h"
#include "base/text.h"
#include "commands/attach/attach.h"
#include "elf/demangle.h"
#include "tracefs/registered_names.h"
#include "tracefs/session.h"

namespace sdt {
namespace {

// A process's file may have been deleted before it was attached.
bool was_at(const ProbedFile& file, const std::string& path) {
  return file.path == path || file.path == path + " (deleted)";
}

// The file need not exist any more.
std::string recorded_path(const std::string& path) {
  std::error_code ignored;
  return printable(
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored)
          .string());
}

// What a target is, or was, called in the record.
std::vector<ProbedFile> files_of_target(const AttachOptions& options) {
  std::vector<ProbedFile> files;
  if (options.pid) {
    for (const Module& module : read_modules(to_pid(*options.pid)).modules) {
      files.push_back({.id = module.file->id()});
    }
  }
  for (const std::string& path : options.files) {
    files.push_back({file_id_at(path).value_or(FileId{}), recorded_path(path)});
  }
  return files;
}

bool probes_any(const UprobeEvent& event, const std::vector<ProbedFile>& files) {
  return std::find_first_of(event.files.begin(), event.files.end(), files.begin(), files.end(),
                            [](const ProbedFile& a, const ProbedFile& b) {
                              return a.id == b.id || was_at(a, b.path);
                            }) != event.files.end();
}

// A description may name a file by another path, or by the name that it was attached under.
bool covers_event(const Description& description, const UprobeEvent& event) {
  const bool is_path = description.module.find('/') != std::string::npos;
  return (!event.function.empty() && matches_module(description, event.provider, true)) ||
         std::any_of(event.files.begin(), event.files.end(), [&](const ProbedFile& file) {
           return matches_module(description, file.path, true) ||
                  (is_path && was_at(file, recorded_path(description.module)));
         });
}

// None once the file is gone or replaced.
std::set<FileOffset> offsets_selected(const ProbedFile& file, Description description) {
  std::set<FileOffset> offsets;
  if (file_id_at(file.path) != file.id) return offsets;
  description.module.clear();
  description.signature.reset();
  try {
    Selector({description}).for_each(open_module(file.path), [&](Site&& site) {
      if (site.offset) offsets.insert(*site.offset);
    });
  } catch (const Error&) {
    return {};  // it may still suit another event's file
  }
  return offsets;
}

// A function has many names: aliases, mangled, with or without its parameters. Its file knows them.
class FunctionMatcher {
 public:
  explicit FunctionMatcher(const Description& description) : description_(description) {}

  bool matches(const UprobeEvent& event) {
    return wants_probe(event.probe) && (has_name(event.function) || has_place(event));
  }

 private:
  [[nodiscard]] bool wants_probe(const std::string& probe) const {
    if (probe == "entry") return description_.entry;
    if (probe == "return") return description_.returns;
    return description_.all_instructions ||
           (description_.offset && description_.offset == parse_unsigned(probe, 16));
  }

  [[nodiscard]] bool has_name(const std::string& function) const {
    const std::string& pattern = description_.function;
    const std::string bare = shortened_function_name(function);
    return pattern.empty() || glob_match(pattern, function) || glob_match(pattern, bare) ||
           glob_match(pattern, without_template_arguments(bare));
  }

  bool has_place(const UprobeEvent& event) {
    return std::any_of(event.files.begin(), event.files.end(), [&](const ProbedFile& file) {
      if (!offsets_.contains(file)) offsets_[file] = offsets_selected(file, description_);
      return std::all_of(event.lines.begin(), event.lines.end(), [&](const std::string& line) {
        return offsets_[file].contains(offset_in_line(line));
      });
    });
  }

  const Description& description_;
  std::map<ProbedFile, std::set<FileOffset>> offsets_;
};

// As when attaching, a name that some event has exactly is no alias for others.
std::vector<UprobeEvent> described_events(const std::vector<UprobeEvent>& events,
                                          const std::vector<Description>& descriptions) {
  std::set<EventName> chosen;
  for (const Description& description : descriptions) {
    FunctionMatcher functions(description);
    const auto match = [&](const UprobeEvent& event) {
      if (description.is_marker != event.function.empty() || !covers_event(description, event)) {
        return NameMatch::none;
      }
      if (description.is_marker) return match_marker(description, event.provider, event.probe);
      return functions.matches(event) ? NameMatch::exact : NameMatch::none;
    };
    NameMatch needed = NameMatch::alias;
    for (const UprobeEvent& event : events) {
      if (!has_wildcard(description.name)) needed = std::max(needed, match(event));
    }
    for (const UprobeEvent& event : events) {
      if (match(event) >= needed) chosen.insert(event.name);
    }
  }
  std::vector<UprobeEvent> kept = events;
  std::erase_if(kept, [&](const UprobeEvent& event) { return !chosen.contains(event.name); });
  return kept;
}

std::vector<UprobeEvent> events_to_remove(const AttachOptions& options,
                                          std::vector<UprobeEvent> events) {
  const std::vector<ProbedFile> files = files_of_target(options);
  const bool has_target = options.pid || !options.files.empty();
  std::erase_if(events, [&](const UprobeEvent& event) {
    return (has_target && !probes_any(event, files)) ||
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
