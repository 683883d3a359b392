#include "catalog/selector.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/messages.h"
#include "base/text.h"
#include "catalog/stray_notes.h"
#include "elf/switches.h"

namespace sdt {
namespace {

// A path may name the module by another of its names.
bool covers_module(const Description& description, const Module& module) {
  if (matches_module(description, module.file->path(), module.is_executable)) return true;
  return description.module.find('/') != std::string::npos &&
         real_path(description.module) == real_path(module.file->path());
}

// The weakest match that selects a site: an alias does only where nothing has the exact name.
NameMatch match_needed(const Description& description, const std::vector<Site>& sites) {
  const bool has_exact =
      !has_wildcard(description.name) &&
      std::any_of(sites.begin(), sites.end(), [&](const Site& site) {
        return match_marker(description, site.provider, site.name) == NameMatch::exact;
      });
  return has_exact ? NameMatch::exact : NameMatch::alias;
}

std::string marker_remedy(const Description& description, const std::set<std::string>& seen) {
  if (seen.empty()) return "it has no markers; to probe a function, write MODULE:FUNCTION:entry";
  const std::vector<std::string> names(seen.begin(), seen.end());
  const auto near = near_names(description.provider + ":" + description.name, names);
  if (!near.empty()) return "did you mean " + join(near, ", ") + "?";
  constexpr std::size_t kShown = 8;
  if (names.size() <= kShown) return "it has " + join(names, ", ");
  return fmt::format("it has {} and {} more, which sdt-list shows",
                     join({names.begin(), names.begin() + kShown}, ", "), names.size() - kShown);
}

// A uprobe fires only at the offset that the process maps.
void follow_swap(const Module& module, FileOffset& offset) {
  for (const SwappedCode& code : module.swapped) {
    if (offset - code.usual >= code.size) continue;
    offset = code.actual + (offset - code.usual);
    return;
  }
}

}  // namespace

Selector::Selector(std::vector<Description> descriptions, Switches switches)
    : descriptions_(std::move(descriptions)),
      switches_(switches),
      has_matched_(descriptions_.size()),
      function_searches_(descriptions_.size()) {}

NoteFacts Selector::for_each(const Module& module, const std::function<void(Site&&)>& receiver) {
  const std::function<void(Site &&)> as_mapped = [&](Site&& site) {
    if (site.offset) follow_swap(module, *site.offset);
    for (LoopBack& jump : site.in_function.loop_backs) follow_swap(module, jump.offset);
    receiver(std::move(site));
  };
  const auto& sink = module.swapped.empty() ? receiver : as_mapped;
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
  select_functions(module, sink);
  return facts;
}

void Selector::select_named(const Module& module, std::vector<Site> sites,
                            const std::function<void(Site&&)>& sink) {
  std::vector<std::pair<std::size_t, NameMatch>> applicable;
  for (std::size_t i = 0; i < descriptions_.size(); ++i) {
    if (descriptions_[i].is_marker && covers_module(descriptions_[i], module)) {
      applicable.emplace_back(i, match_needed(descriptions_[i], sites));
    }
  }
  for (Site& site : sites) {
    bool is_selected = false;
    for (const auto& [i, needed] : applicable) {
      const Description& description = descriptions_[i];
      if (match_marker(description, site.provider, site.name) < needed) continue;
      is_selected = true;
      has_matched_[i] = true;
      if (description.signature) {
        apply_signature(*description.signature, module.file->machine().word_size, site);
      }
    }
    names_seen_.insert(probe_name(site));
    if (is_selected) sink(std::move(site));
  }
}

void Selector::select_functions(const Module& module, const std::function<void(Site&&)>& sink) {
  std::vector<FunctionQuery> queries;
  for (std::size_t i = 0; i < descriptions_.size(); ++i) {
    if (descriptions_[i].is_marker) continue;
    if (covers_module(descriptions_[i], module)) {
      queries.push_back({&descriptions_[i], &function_searches_[i]});
    } else {
      function_searches_[i].modules.emplace_back(module_name(module.file->path()));
    }
  }
  select_function_probes(module, queries, sink);
}

std::vector<Site> Selector::select(const Module& module) {
  std::vector<Site> sites;
  const NoteFacts facts = for_each(module, [&](Site&& site) { sites.push_back(std::move(site)); });
  for (const std::string& warning : facts.warnings) warn(module.file->path() + ": " + warning);
  if (!module.bias && !sites.empty() && module.file->find_section(".sdt.twin") != nullptr) {
    warn(module.file->path() +
         ": is a twin; a process that has swapped to its other edition is seen only with -p");
  }
  return sites;
}

void Selector::require_matches(const std::string& target) const {
  for (std::size_t i = 0; i < descriptions_.size(); ++i) {
    if (has_matched_[i] || function_searches_[i].has_matched) continue;
    if (!descriptions_[i].is_marker) throw function_searches_[i].failure(descriptions_[i], target);
    throw Error({.subject = target,
                 .cause = fmt::format("nothing matches '{}'", descriptions_[i].text),
                 .remedy = marker_remedy(descriptions_[i], names_seen_)});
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

std::vector<Description> parse_descriptions(const std::vector<std::string>& texts) {
  std::vector<Description> descriptions;
  descriptions.reserve(texts.size());
  for (const std::string& text : texts) descriptions.push_back(parse_description(text));
  return descriptions;
}

}  // namespace sdt
