#include "query/selection.h"

#include <set>

#include "base/text.h"
#include "query/pairings.h"
#include "query/terms.h"

namespace sdt {
namespace {

bool lacks_any(const Description& description, std::set<std::string> names) {
  for (const Parameter& parameter : description.signature.value_or(Signature{}))
    names.erase(parameter.name);
  return !names.empty();
}

}  // namespace

std::vector<Description> handlers_for(const Question& question) {
  if (!are_calls(question.during, question.until) && !question.is_tree()) return {};
  std::set<std::string> modules = {"libstdc++", "libc++abi"};
  for (const Description& start : question.is_tree() ? question.probes : question.during) {
    if (!start.is_marker) modules.insert(start.module);
  }
  if (question.is_tree() && modules.size() == 2 && question.during.empty()) return {};
  std::vector<Description> handlers;
  handlers.reserve(modules.size());
  for (const std::string& module : modules) {
    handlers.push_back({.is_marker = false,
                        .module = module,
                        .function = kCatcher,
                        .entry = true,
                        .is_optional = true});
  }
  return handlers;
}

Selection::Selection(const Question& question) {
  const Terms terms(question);
  const bool borrows = terms.borrows_from(Term::Lender::entry);
  const std::set<std::string> names = terms.source_names();
  // Only calls that have a return can lend values, or be left by an exception.
  const auto add = [&](std::vector<Description> descriptions, bool may_be_inlined = false) {
    for (Description& each : descriptions) {
      each.takes_copies = !each.function.empty() && !has_wildcard(each.function);
      each.takes_inlined = may_be_inlined && (each.takes_copies || question.takes_inlined);
      each.needs_dwarf = lacks_any(each, names);
    }
    parts_.emplace_back(
        Selector(descriptions, Selector::Switches::pass_over, Returns::after_callees),
        RecordedSelector(descriptions));
  };
  add(question.probes, true);
  add(question.ends, true);
  add(question.during, true);
  add(question.until);
  add(handlers_for(question));
  add(borrows ? entries_of(question.probes) : std::vector<Description>{});
  // The start of a call is its entry.
  add(borrows && !pairs_calls(question) ? entries_of(question.ends) : std::vector<Description>{});
  add(question.also_recorded);
}

std::vector<std::string> Selection::for_each(Part part, SiteOrigin origin, KernelAbilities kernel,
                                             const Sink& sink) {
  auto& [live, recorded] = parts_[part];
  if (part != probes && live.descriptions().empty()) return {};
  if (const auto* file = std::get_if<const RecordedFile*>(&origin)) {
    recorded.for_each(**file,
                      [&](Site&& site, const RecordedSite& kept) { sink(std::move(site), &kept); });
    return {};
  }
  const Module& module = *std::get<const Module*>(origin);
  if (live.descriptions().empty() && !module.is_executable) return {};
  live.place_for(kernel);
  return live.for_each(module, [&](Site&& site) { sink(std::move(site), nullptr); }).warnings;
}

void Selection::require_matches(Part part, const std::string& target, bool is_recording) const {
  const auto& [live, recorded] = parts_[part];
  is_recording ? recorded.require_matches(target) : live.require_matches(target);
}

}  // namespace sdt
