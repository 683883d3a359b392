#include "tracefs/event_plan.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "elf/markers.h"
#include "tracefs/fetch.h"

namespace sdt {
namespace {

// The kernel waits once for each event that it tears down, so a function's instructions share one
// event when there are more than this.
constexpr std::size_t kMostInstructionEvents = 8;

// Whether no other user can make `path`, which is absolute and free of links, name another file.
bool is_stable_path(std::string path) {
  const auto is_ours = [](const struct stat& status) {
    return status.st_uid == 0 || status.st_uid == ::geteuid();
  };
  struct stat entry {};
  if (::lstat(path.c_str(), &entry) != 0 || !S_ISREG(entry.st_mode)) return false;
  while (path.starts_with('/')) {
    path.erase(path.rfind('/'));
    struct stat directory {};
    if (::lstat(path.empty() ? "/" : path.c_str(), &directory) != 0 ||
        !S_ISDIR(directory.st_mode) || !is_ours(directory)) {
      return false;
    }
    const bool is_shared = (directory.st_mode & (S_IWGRP | S_IWOTH)) != 0;
    if (is_shared && ((directory.st_mode & S_ISVTX) == 0 || !is_ours(entry))) return false;
    entry = directory;
  }
  return path.empty();
}

// uprobe_events splits at what Latin-1 calls blank, ends a line at `#`, and has no quoting.
std::string kernel_path(const ElfFile& file, LineUse use) {
  constexpr std::size_t kLongestPath = 1024;
  std::string path = real_path(file.path());
  const bool is_plain = path.find_first_of(" #\xa0") == std::string::npos &&
                        path == printable(path) && path.size() <= kLongestPath;
  // The kernel looks the path up anew, and would put these offsets into whatever it names by then.
  if (use == LineUse::write && !is_stable_path(path)) return fd_path(file.fd());
  return is_plain && file_id_at(path) == file.id() ? path : fd_path(file.fd());
}

EventName marker_event(const Site& site) { return {"sdt_" + site.provider, site.name}; }

class EventPlanner {
 public:
  EventPlanner(const std::vector<ModuleSites>& selected, const std::optional<std::string>& group,
               LineUse use)
      : use_(use),
        instruction_counts_(count_instructions(selected)),
        namer_(all_names(selected), group) {
    std::set<FileId> planned;
    for (const ModuleSites& each : selected) {
      if (planned.insert(each.module.file->id()).second) add_file(*each.module.file, each.sites);
    }
  }

  EventPlan take() && { return std::move(plan_); }

 private:
  using Counts = std::map<std::pair<std::string, std::string>, std::size_t>;
  // Sites share an event only if their fields have the same names and types.
  using Shape = std::vector<std::string>;

  static Counts count_instructions(const std::vector<ModuleSites>& selected) {
    Counts counts;
    for (const ModuleSites& each : selected) {
      for (const Site& site : each.sites) {
        if (site.kind == SiteKind::instruction) ++counts[{site.provider, site.function}];
      }
    }
    return counts;
  }

  [[nodiscard]] bool shares_instruction_event(const Site& site) const {
    return site.kind == SiteKind::instruction &&
           instruction_counts_.at({site.provider, site.function}) > kMostInstructionEvents;
  }

  // As perf names them.
  [[nodiscard]] EventName wanted_name(const Site& site) const {
    if (site.kind == SiteKind::marker) return marker_event(site);
    EventName name{"probe_" + site.provider, site.function};
    if (site.kind == SiteKind::exit) name.event += "__return";
    if (site.kind == SiteKind::instruction || site.kind == SiteKind::line) {
      name.event += shares_instruction_event(site) ? "__instruction" : "__" + site.name;
    }
    return name;
  }

  [[nodiscard]] std::set<EventName> all_names(const std::vector<ModuleSites>& selected) const {
    std::set<EventName> names;
    for (const ModuleSites& each : selected) {
      for (const Site& site : read_markers(*each.module.file).sites)
        names.insert(marker_event(site));
      for (const Site& site : each.sites) names.insert(wanted_name(site));
    }
    return names;
  }

  void add_file(const ElfFile& file, const std::vector<Site>& sites) {
    const std::string path = kernel_path(file, use_);
    const ProbedFile probed{file.id(), printable(real_path(file.path()))};
    plan_.paths.emplace(path, probed.id);
    const auto counters = reference_counters(sites);
    for (const Site& site : sites) {
      Shape shape;
      const std::string fields = fields_of(file, site, shape);
      UprobeEvent& event = event_for(site, shape);
      std::string line = fmt::format("p:{} {}:{:#x}", event.name.path(), path, raw(*site.offset));
      if (const auto counter = counters.find(*site.offset); counter != counters.end()) {
        line += fmt::format("({:#x})", raw(counter->second));
      }
      event.lines.push_back(line + fields);
      event.files.insert(probed);
      add_site_warnings(site);
    }
  }

  // The kernel allows an offset one counter, whichever event asks.
  std::map<FileOffset, FileOffset> reference_counters(const std::vector<Site>& sites) {
    std::map<FileOffset, FileOffset> counters;
    for (const Site& site : sites) {
      if (!site.semaphore || site.semaphore->reach == KernelReach::never) continue;
      const FileOffset wanted = *site.semaphore->offset;
      if (counters.emplace(*site.offset, wanted).first->second == wanted) continue;
      add_warning(site,
                  "the kernel raises one semaphore for an address, and another marker's comes "
                  "first; raise this one with sdt-toggle");
    }
    return counters;
  }

  std::string fields_of(const ElfFile& file, const Site& site, Shape& shape) {
    std::string text;
    std::vector<std::string> names;
    const auto add = [&](const std::string& name, const Fetch& fetch) {
      names.push_back(field_name(name, names));
      shape.push_back(names.back() + ":" + fetch.type);
      text += fmt::format(" {}={}:{}", names.back(), fetch.expression, fetch.type);
    };
    if (shares_instruction_event(site)) add("offset", {"\\0x" + site.name, "x32"});
    for (const Argument& arg : site.args) {
      const Fetch fetch = make_fetch(site, arg, file.machine(), file.type() == ET_EXEC);
      if (!fetch.expression.empty()) add(arg.name, fetch);
      if (fetch.shortfall.empty()) continue;
      const bool is_readable = !std::holds_alternative<Unavailable>(arg.location);
      add_warning(site, fmt::format("{}{} is {}: {}{}", arg.name,
                                    arg.spec.empty() ? "" : " (" + arg.spec + ")",
                                    fetch.expression.empty() ? "left out" : "fetched as an address",
                                    fetch.shortfall, is_readable ? "; sdt-trace reads it" : ""));
    }
    return text;
  }

  UprobeEvent& event_for(const Site& site, const Shape& shape) {
    const EventName wanted = wanted_name(site);
    const auto [entry, is_new] = event_index_.try_emplace({wanted, shape}, plan_.events.size());
    if (is_new) {
      plan_.events.push_back(
          {.name = namer_.next(wanted),
           .provider = printable(site.provider),
           .function = is_function_probe(site.kind) ? printable(site.function) : "",
           .probe = shares_instruction_event(site) ? "" : printable(site.name)});
    }
    return plan_.events[entry->second];
  }

  void add_site_warnings(const Site& site) {
    for (const std::string& warning : site.warnings) add_warning(site, warning);
    if (site.in_function.condition != Condition::always) {
      add_warning(
          site, "also fires when a conditional tail call is not taken; sdt-trace tells them apart");
    }
    if (!site.in_function.joins.empty()) {
      add_warning(site,
                  "also fires for calls of another function that jumps into the middle of this "
                  "one; sdt-trace tells them apart");
    }
    if (!site.in_function.loop_backs.empty()) {
      add_warning(
          site, "also fires on each turn of a loop that starts there; sdt-trace tells them apart");
    }
  }

  void add_warning(const Site& site, const std::string& text) {
    std::string warning = probe_name(site) + ": " + text;
    if (warned_.insert(warning).second) plan_.warnings.push_back(std::move(warning));
  }

  LineUse use_;
  Counts instruction_counts_;
  EventNamer namer_;
  std::map<std::pair<EventName, Shape>, std::size_t> event_index_;
  std::set<std::string> warned_;
  EventPlan plan_;
};

}  // namespace

std::string UprobeEvent::probe_name() const {
  return provider + ":" + (function.empty() ? "" : function + ":") + probe;
}

std::string_view after_path(std::string_view line) {
  return line.substr(line.rfind(':', line.find(' ', line.find(' ') + 1)) + 1);
}

FileOffset offset_in_line(std::string_view line) {
  std::string_view rest = after_path(line);
  consume(rest, "0x");
  return FileOffset{parse_unsigned(rest.substr(0, rest.find_first_of("( ")), 16).value_or(0)};
}

EventPlan plan_events(const std::vector<ModuleSites>& selected,
                      const std::optional<std::string>& group, LineUse use) {
  return EventPlanner(selected, group, use).take();
}

}  // namespace sdt
