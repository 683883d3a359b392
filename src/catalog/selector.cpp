#include "catalog/selector.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/messages.h"
#include "base/text.h"
#include "catalog/stray_notes.h"
#include "elf/budget.h"
#include "elf/switches.h"

namespace sdt {
namespace {

// Of the names that are offered when a description matches nothing.
constexpr std::size_t kMostNamesKept = 1 << 18;
constexpr std::size_t kLongestNameKept = 256;

// The weakest match that selects a site: without wildcards, only the best that there is.
NameMatch match_needed(const Description& description, const std::vector<Site>& sites) {
  NameMatch needed = NameMatch::span;
  if (has_wildcard(description.name)) return needed;
  for (const Site& site : sites) needed = std::max(needed, match_marker(description, site));
  return needed;
}

std::string marker_remedy(const Description& description, const std::set<std::string>& seen) {
  if (seen.empty()) return "it has no markers; to probe a function, write MODULE:FUNCTION:entry";
  const std::vector<std::string> names(seen.begin(), seen.end());
  const auto near = near_names(description.provider + ":" + description.name, names);
  if (!near.empty()) return "did you mean " + join(near, ", ") + "?";
  constexpr std::size_t kShown = 8;
  if (names.size() <= kShown) return "it has " + join(names, ", ");
  return fmt::format("it has {} and {}{} more, which sdt-list shows",
                     join({names.begin(), names.begin() + kShown}, ", "),
                     names.size() == kMostNamesKept ? "at least " : "", names.size() - kShown);
}

// What matches nothing may lie there.
std::optional<std::string> unread_code(Pid pid) {
  try {
    const std::vector<Error> errors = read_modules(pid).unreadable;
    if (errors.empty()) return std::nullopt;
    return fmt::format("{} with code could not be searched{} {}", counted(errors.size(), "file"),
                       errors.size() > 1 ? ", such as" : ":", errors.front().what());
  } catch (const Error&) {
    return std::nullopt;  // it has ended
  }
}

std::string moved_code_warning(Pid pid) {
  return fmt::format(
      "pid {} has moved this file's code to other memory, as programs do for huge pages, and no "
      "uprobe fires there; turn that off in the program, or trace its markers with `sdt-trace "
      "--engine inprocess -- COMMAND`",
      raw(pid));
}

}  // namespace

Selector::Selector(std::vector<Description> descriptions, Switches switches, Returns returns)
    : descriptions_(std::move(descriptions)),
      switches_(switches),
      returns_(returns),
      has_matched_(descriptions_.size()),
      function_searches_(descriptions_.size()),
      line_searches_(descriptions_.size()),
      switches_matched_(descriptions_.size()) {}

NoteFacts Selector::for_each(const Module& module, const std::function<void(Site&&)>& receiver) {
  bool has_moved = false;
  const std::function<void(Site &&)> as_mapped = [&](Site&& site) {
    has_moved |= site.kind != SiteKind::code_switch && module.has_moved(site.address);
    if (site.offset) site.offset = module.as_mapped(*site.offset);
    InFunction& function = site.in_function;
    for (Waypoint& jump : function.loop_backs) jump.offset = module.as_mapped(jump.offset);
    for (Waypoint& jump : function.joins) jump.offset = module.as_mapped(jump.offset);
    if (auto& entry = function.fresh_call) entry->offset = module.as_mapped(entry->offset);
    receiver(std::move(site));
  };
  if (!pid_) pid_ = module.pid;
  const auto& sink = module.swapped.empty() && module.moved.empty() ? receiver : as_mapped;
  // Descriptions are matched against all names at once; without any, nothing need be held.
  std::vector<Site> named;
  const std::function<void(Site &&)> hold = [&](Site&& site) { named.push_back(std::move(site)); };
  const auto& take = descriptions_.empty() ? sink : hold;
  StrayNoteCheck stray_notes(*module.file);
  NoteFacts facts = for_each_marker(*module.file, [&](Site&& site) {
    stray_notes.apply(site);
    take(std::move(site));
  });
  if (switches_ == Switches::include) {
    auto [sites, warnings] = read_switches(*module.file);
    for (Site& site : sites) take(std::move(site));
    facts.warnings.insert(facts.warnings.end(), warnings.begin(), warnings.end());
  }
  select_named(module, std::move(named), sink);
  if (switches_ == Switches::pass_over) notice_switches(module);
  const auto analysis = Analysis::of(module);
  select_functions(module, sink);
  select_lines(module, *analysis, sink);
  if (has_moved && module.pid) facts.warnings.push_back(moved_code_warning(*module.pid));
  return facts;
}

void Selector::select_named(const Module& module, std::vector<Site> sites,
                            const std::function<void(Site&&)>& sink) {
  std::vector<std::pair<std::size_t, NameMatch>> applicable;
  for (std::size_t i = 0; i < descriptions_.size(); ++i) {
    if (descriptions_[i].is_marker && modules_.covers(descriptions_[i], module)) {
      applicable.emplace_back(i, match_needed(descriptions_[i], sites));
    }
  }
  for (Site& site : sites) {
    bool is_selected = false;
    for (const auto& [i, needed] : applicable) {
      const Description& description = descriptions_[i];
      const NameMatch match = match_marker(description, site);
      if (match < needed) continue;
      is_selected = true;
      has_matched_[i] = true;
      if (match == NameMatch::span) site.span->is_selected_whole = true;
      if (description.signature && (match != NameMatch::span || site.span->is_start)) {
        apply_signature(*description.signature, module.file->machine().word_size, site);
      }
    }
    if (names_seen_.size() < kMostNamesKept) {
      names_seen_.insert(probe_name(site).substr(0, kLongestNameKept));
    }
    if (is_selected) sink(std::move(site));
  }
}

void Selector::notice_switches(const Module& module) {
  for (std::size_t i = 0; i < descriptions_.size(); ++i) {
    const Description& description = descriptions_[i];
    if (!description.is_marker || has_matched_[i] || !modules_.covers(description, module))
      continue;
    for (const Site& site : read_switches(*module.file).sites) {
      if (match_marker(description, site.provider, site.name) == NameMatch::none) continue;
      switches_matched_[i] = probe_name(site);
      break;
    }
  }
}

void Selector::select_functions(const Module& module, const std::function<void(Site&&)>& sink) {
  std::vector<FunctionQuery> queries;
  for (std::size_t i = 0; i < descriptions_.size(); ++i) {
    if (descriptions_[i].is_marker) continue;
    if (modules_.covers(descriptions_[i], module)) {
      queries.push_back({&descriptions_[i], &function_searches_[i]});
    } else {
      function_searches_[i].pass_over(module);
    }
  }
  select_function_probes(module, queries, returns_, kernel_, sink);
}

// A file alone is looked for in the libraries only if the program does not have it.
void Selector::select_lines(const Module& module, Analysis& analysis,
                            const std::function<void(Site&&)>& sink) {
  std::set<std::pair<std::string, int>> done;
  for (std::size_t i = 0; i < descriptions_.size(); ++i) {
    const Description& description = descriptions_[i];
    LineSearch& search = line_searches_[i];
    if (!description.position || has_matched_[i] || function_searches_[i].has_matched ||
        !analysis.has_readable_code() ||
        (search.is_in_executable && description.module.empty() && !module.is_executable) ||
        !modules_.covers(description, module)) {
      continue;
    }
    if (module.is_executable || !description.module.empty()) analysis.fetch_dwarf();
    const bool is_new = done.emplace(description.position->file, description.position->line).second;
    const auto if_new = [&](Site&& site) { is_new ? sink(std::move(site)) : void(); };
    search.is_in_executable |=
        make_line_sites(analysis.program(), kernel_, description, search, if_new) &&
        module.is_executable;
  }
}

std::vector<Site> Selector::select(const Module& module) {
  std::vector<Site> sites;
  Budget budget(*module.file, "probes");
  const NoteFacts facts = for_each(module, [&](Site&& site) {
    budget.spend(site);
    release_source(site);
    sites.push_back(std::move(site));
  });
  for (const std::string& warning : facts.warnings) warn(module.file->path() + ": " + warning);
  if (!module.bias && !sites.empty() && module.file->find_section(".sdt.twin") != nullptr) {
    warn(module.file->path() +
         ": is a twin; a process that has swapped to its other edition is seen only with -p");
  }
  return sites;
}

Diagnosis Selector::marker_failure(std::size_t index, const std::string& target) const {
  const Description& description = descriptions_[index];
  const std::string& name = switches_matched_[index];
  if (name.empty()) {
    return {.subject = target,
            .cause = fmt::format("nothing matches '{}'", description.text),
            .remedy = marker_remedy(description, names_seen_)};
  }
  return {.subject = target,
          .cause = fmt::format("{} is a switch, which gives no events, and no marker matches '{}'",
                               name, description.text),
          .remedy = fmt::format("turn it on with `sdt-toggle on -p PID -e '{}'`", name)};
}

void Selector::require_matches(const std::string& target) const {
  for (std::size_t i = 0; i < descriptions_.size(); ++i) {
    if (has_matched_[i] || function_searches_[i].has_matched || line_searches_[i].has_matched ||
        descriptions_[i].is_optional) {
      continue;
    }
    const bool is_marker = descriptions_[i].is_marker;
    Diagnosis failure = is_marker
                            ? marker_failure(i, target)
                            : function_searches_[i].failure(descriptions_[i], target).diagnosis();
    if (const auto& position = descriptions_[i].position;
        position &&
        (is_marker || (function_searches_[i].has_seen_module && !function_searches_[i].refusal))) {
      failure.remedy = line_searches_[i].remedy(*position);
    }
    if (const auto unread = pid_ ? unread_code(*pid_) : std::nullopt) {
      failure.remedy = is_marker && names_seen_.empty() && switches_matched_[i].empty()
                           ? *unread
                           : failure.remedy + "; " + *unread;
    }
    throw Error(std::move(failure));
  }
}

std::vector<ModuleSites> select_in_process(Pid pid, Selector& selector) {
  ProcessModules loaded = read_modules(pid);
  for (const Error& error : loaded.unreadable) warn(error.what());
  std::vector<ModuleSites> selected;
  for (Module& module : loaded.modules) {
    if (selector.descriptions().empty() && !module.is_executable) continue;
    std::vector<Site> sites = selector.select(module);
    if (!sites.empty()) selected.push_back({std::move(module), std::move(sites)});
  }
  selector.require_matches(fmt::format("pid {}", raw(pid)));
  return selected;
}

std::vector<Description> parse_descriptions(const std::vector<std::string>& texts,
                                            bool with_inlined) {
  std::vector<Description> descriptions;
  descriptions.reserve(texts.size());
  for (const std::string& text : texts)
    descriptions.emplace_back(parse_description(text)).takes_inlined = with_inlined;
  return descriptions;
}

}  // namespace sdt
