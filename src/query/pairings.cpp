#include "query/pairings.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "query/terms.h"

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

std::string_view without_ending(std::string_view name, std::string_view ending) {
  if (!name.ends_with(ending)) return name;
  name.remove_suffix(ending.size());
  return name.substr(0, name.find_last_not_of("_-") + 1);
}

bool are_halves(const Description& end, const Description& start) {
  return start.is_marker && end.is_marker && start.provider == end.provider &&
         without_ending(start.name, "start") == without_ending(end.name, "done");
}

bool are_all_partnered(const std::vector<Description>& starts, const std::vector<Description>& ends,
                       bool (*belongs)(const Description& end, const Description& start)) {
  std::set<const Description*> partnered;
  for (const Description& start : starts) {
    for (const Description& end : ends) {
      if (belongs(end, start)) partnered.insert({&start, &end});
    }
  }
  return !starts.empty() && partnered.size() == starts.size() + ends.size();
}

}  // namespace

bool are_calls(const std::vector<Description>& starts, const std::vector<Description>& ends) {
  return are_all_partnered(starts, ends, returns_from);
}

bool pairs_halves(const Question& question) {
  return are_all_partnered(question.probes, question.ends, are_halves);
}

std::vector<Description> natural_ends(const Description& start) {
  Description end = start;
  end.signature.reset();
  end.is_optional = true;
  if (!start.is_marker) {
    end.returns = std::exchange(end.entry, false);
    return end.returns ? std::vector{end} : std::vector<Description>{};
  }
  const std::size_t ending_at = start.name.find_last_of("_-.") + 1;
  const std::pair<std::string_view, Role> ending(std::string_view(start.name).substr(ending_at),
                                                 Role::start);
  if (std::count(std::begin(kPairEndings), std::end(kPairEndings), ending) == 0) return {};
  std::vector<Description> ends;
  for (const auto& [word, role] : kPairEndings) {
    if (role == Role::end) ends.emplace_back(end).name.replace(ending_at, std::string::npos, word);
  }
  return ends;
}

std::vector<Description> entries_of(const std::vector<Description>& descriptions) {
  std::vector<Description> entries;
  for (const Description& each : descriptions) {
    if (each.is_marker || !each.returns) continue;
    entries.push_back({.text = each.text,
                       .is_marker = false,
                       .module = each.module,
                       .function = each.function,
                       .entry = true,
                       .signature = each.entry ? each.signature : std::nullopt,
                       .is_optional = true});
  }
  return entries;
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

Pairings::Pairings(const Question& question, QuestionId id, std::size_t& scope_count)
    : scope_count_(scope_count),
      question_(raw(id)),
      heeds_spans_(!question.pairs || (!question.match && pairs_halves(question))) {
  if (pairs_calls(question)) by_ = Pairing::By::frame;
  if (question.match) by_ = Pairing::By::value;
  if (question.pairs || question.pairs_by_name()) scope_ = scope_count++;
  if (!question.during.empty()) during_scope_ = scope_count++;
  if (Terms(question).borrows_from(Term::Lender::entry)) call_scope_ = scope_count++;
}

std::uint32_t Pairings::group_of(const Site& site, std::size_t file) {
  return groups_.try_emplace({file, site.in_function.start, site.function}, groups_.size())
      .first->second;
}

// Its halves may be in different files.
Pairing Pairings::of_span(const Site& site) {
  const auto group = groups_.try_emplace({0, {}, half_by_name(site).stem}, groups_.size()).first;
  return {Pairing::By::span, question_, group->second};
}

Pairing Pairings::of(const Site& site, std::size_t file) {
  if (site.span && heeds_spans_) return of_span(site);
  if (by_ == Pairing::By::value) return {by_, question_};
  return {by_, scope_, by_ == Pairing::By::frame ? group_of(site, file) : 0};
}

Pairing Pairings::of_call(const Site& site, std::size_t file, Role role_of_return) {
  return {Pairing::By::frame, call_scope_,
          2 * group_of(site, file) + (role_of_return == Role::end ? 1 : 0)};
}

std::optional<Pairing> Pairings::of_registers(const Site& site, std::size_t file,
                                              bool may_take_scope) {
  if (!registers_scope_ && may_take_scope && scope_count_ < HIT_MAX_SCOPES)
    registers_scope_ = scope_count_++;
  if (!registers_scope_) return std::nullopt;
  return Pairing{
      Pairing::By::frame, *registers_scope_,
      groups_.try_emplace({file, site.in_function.start, ""}, groups_.size()).first->second};
}

void Pairings::note(const Site& site) {
  const NamedHalf half = half_by_name(site);
  if (half.role == Role::single) return;
  Stem& stem = stems_[half.stem];
  (half.role == Role::start ? stem.has_start : stem.has_end) = true;
}

std::optional<std::pair<Role, Pairing>> Pairings::by_name(const Site& site, std::size_t file) {
  const NamedHalf half = half_by_name(site);
  if (half.role == Role::single || site.in_function.is_inlined) return std::nullopt;
  Stem& stem = stems_[half.stem];
  if (!stem.has_start || !stem.has_end) return std::nullopt;
  if (site.span) return std::pair(half.role, of_span(site));
  if (is_function_probe(site.kind)) {
    return std::pair(half.role, Pairing{Pairing::By::frame, scope_, group_of(site, file)});
  }
  // With no scope left, its hits stay instants.
  if (!stem.scope && scope_count_ < HIT_MAX_SCOPES) stem.scope = scope_count_++;
  if (!stem.scope) return std::nullopt;
  return std::pair(half.role, Pairing{.scope = *stem.scope});
}

}  // namespace sdt
