#include "query/pairings.h"

#include <set>

#include "base/text.h"

namespace sdt {
namespace {

constexpr std::pair<std::string_view, Role> kPairEndings[] = {
    {"start", Role::start}, {"begin", Role::start}, {"entry", Role::start}, {"enter", Role::start},
    {"done", Role::end},    {"end", Role::end},     {"return", Role::end},  {"exit", Role::end},
    {"finish", Role::end},  {"stop", Role::end},    {"leave", Role::end},
};

bool returns_from(const Description& end, const Description& start) {
  const auto covers = [](const std::string& pattern, const std::string& name) {
    return pattern.empty() || glob_match(pattern, name);
  };
  return !start.is_marker && start.entry && !start.returns && !end.is_marker && end.returns &&
         !end.entry &&
         (covers(start.function, end.function) || covers(end.function, start.function));
}

}  // namespace

bool pairs_calls(const Question& question) {
  std::set<const Description*> partnered;
  for (const Description& start : question.probes) {
    for (const Description& end : question.ends) {
      if (returns_from(end, start)) partnered.insert({&start, &end});
    }
  }
  const std::size_t all = question.probes.size() + question.ends.size();
  return all > 0 && partnered.size() == all;
}

NamedHalf half_by_name(const Site& site) {
  const std::string probe = probe_name(site);
  const std::size_t separator = probe.find_last_of(":_-.");
  for (const auto& [ending, role] : kPairEndings) {
    if (std::string_view(probe).substr(separator + 1) != ending) continue;
    return {probe.substr(0, probe.find_last_not_of(":_-.", separator) + 1), role};
  }
  return {probe};
}

Pairings::Pairings(const Question& question, std::size_t& scope_count)
    : scope_count_(scope_count), by_frame_(!question.match && pairs_calls(question)) {
  if (question.has_scopes()) scope_ = scope_count++;
}

Pairing Pairings::of(const Site& site, std::size_t file) {
  if (!by_frame_) return {.scope = scope_};
  const auto group = groups_.try_emplace({file, site.in_function.start, ""}, groups_.size()).first;
  return {scope_, true, group->second};
}

void Pairings::note(const Site& site) {
  const NamedHalf half = half_by_name(site);
  if (half.role == Role::single) return;
  Stem& stem = stems_[half.stem];
  (half.role == Role::start ? stem.has_start : stem.has_end) = true;
}

std::optional<std::pair<Role, Pairing>> Pairings::by_name(const Site& site, std::size_t file) {
  const NamedHalf half = half_by_name(site);
  if (half.role == Role::single) return std::nullopt;
  Stem& stem = stems_[half.stem];
  if (!stem.has_start || !stem.has_end) return std::nullopt;
  if (is_function_probe(site.kind)) {
    const auto group =
        groups_.try_emplace({file, site.in_function.start, half.stem}, groups_.size());
    return std::pair(half.role, Pairing{scope_, true, group.first->second});
  }
  // With no scope left, its hits stay instants.
  if (!stem.scope && scope_count_ < HIT_MAX_SCOPES) stem.scope = scope_count_++;
  if (!stem.scope) return std::nullopt;
  return std::pair(half.role, Pairing{.scope = *stem.scope});
}

}  // namespace sdt
