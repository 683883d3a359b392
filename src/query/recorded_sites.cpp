#include "query/recorded_sites.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "elf/demangle.h"

namespace sdt {
namespace {

constexpr std::size_t kNamesShown = 8;

bool names_recorded_function(const std::string& pattern, const Site& site) {
  const std::string& bare = site.in_function.short_name;
  return pattern.empty() || pattern == site.function || glob_match(pattern, site.function) ||
         (!bare.empty() &&
          (glob_match(pattern, bare) || glob_match(pattern, without_template_arguments(bare))));
}

bool selects_function_probe(const Description& description, const Site& site) {
  const bool has_kind = site.kind == SiteKind::entry  ? description.entry
                        : site.kind == SiteKind::exit ? description.returns
                        : description.offset ? description.offset == parse_unsigned(site.name, 16)
                                             : description.all_instructions;
  return has_kind && names_recorded_function(description.function, site);
}

NameMatch match(const Description& description, const TracedFile& file, const Site& site) {
  if (site.kind == SiteKind::line) {
    const bool is_it = description.position &&
                       std::to_string(description.position->line) == site.name &&
                       base_name(description.position->file) == base_name(site.function);
    return is_it && matches_module(description, file.path, file.is_executable) ? NameMatch::exact
                                                                               : NameMatch::none;
  }
  if (description.is_marker == is_function_probe(site.kind) ||
      !matches_module(description, file.path, file.is_executable)) {
    return NameMatch::none;
  }
  if (description.is_marker) return match_marker(description, site);
  return selects_function_probe(description, site) ? NameMatch::exact : NameMatch::none;
}

}  // namespace

RecordedSelector::RecordedSelector(std::vector<Description> descriptions)
    : descriptions_(std::move(descriptions)), has_matched_(descriptions_.size()) {
  for (std::size_t i = 0; i < descriptions_.size(); ++i) {
    has_matched_[i] = descriptions_[i].is_optional;
  }
}

void RecordedSelector::for_each(const RecordedFile& recorded,
                                const std::function<void(Site&&, const RecordedSite&)>& sink) {
  // An alias selects only where nothing has the exact name.
  std::vector<NameMatch> needed(descriptions_.size(), NameMatch::span);
  for (const RecordedSite& each : recorded.sites) {
    names_seen_.insert(probe_name(each.site));
    for (std::size_t i = 0; i < descriptions_.size(); ++i) {
      if (has_wildcard(descriptions_[i].name)) continue;
      needed[i] = std::max(needed[i], match(descriptions_[i], recorded.file, each.site));
    }
  }
  for (const RecordedSite& each : recorded.sites) {
    Site site = each.site;
    bool is_selected = descriptions_.empty();
    for (std::size_t i = 0; i < descriptions_.size(); ++i) {
      const Description& description = descriptions_[i];
      const NameMatch found = match(description, recorded.file, site);
      if (found < needed[i]) continue;
      if (found == NameMatch::span) site.span->is_selected_whole = true;
      is_selected = has_matched_[i] = true;
      const bool is_for_other_half = (site.kind == SiteKind::exit && description.entry) ||
                                     (found == NameMatch::span && !site.span->is_start);
      if (description.signature && !is_for_other_half) {
        apply_signature(*description.signature, recorded.file.word_size, site);
      }
    }
    if (is_selected) sink(std::move(site), each);
  }
}

void RecordedSelector::require_matches(const std::string& target) const {
  const auto missing = std::find(has_matched_.begin(), has_matched_.end(), false);
  if (missing == has_matched_.end()) return;
  const std::string& text = descriptions_[missing - has_matched_.begin()].text;
  std::vector<std::string> names(names_seen_.begin(), names_seen_.end());
  if (names.size() > kNamesShown) {
    names.resize(kNamesShown);
    names.emplace_back("more, which sdt-list shows");
  }
  throw Error({.subject = target,
               .cause = fmt::format("nothing that was recorded matches '{}'", text),
               .remedy = fmt::format("record again with -e '{}'; it has {}", text,
                                     names.empty() ? "no probes" : join(names, ", "))});
}

}  // namespace sdt
