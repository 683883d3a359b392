#include "query/selection.h"

#include <set>

#include "query/pairings.h"
#include "query/terms.h"

namespace sdt {
namespace {

// Where C++ catches exceptions. A program may have its own copy of that.
std::vector<Description> handlers_for(const Question& question) {
  if (!are_calls(question.during, question.until)) return {};
  std::set<std::string> modules = {"libstdc++", "libc++abi"};
  for (const Description& start : question.during) modules.insert(start.module);
  std::vector<Description> handlers;
  handlers.reserve(modules.size());
  for (const std::string& module : modules) {
    handlers.push_back({.is_marker = false,
                        .module = module,
                        .function = "__cxa_begin_catch",
                        .entry = true,
                        .is_optional = true});
  }
  return handlers;
}

}  // namespace

Selection::Selection(const Question& question) {
  const bool borrows = Terms(question).borrows_from(Term::Lender::entry);
  add(question.probes);
  add(question.ends);
  add(question.during);
  add(question.until);
  add(handlers_for(question));
  add(borrows ? entries_of(question.probes) : std::vector<Description>{});
  // The start of a call is its entry.
  add(borrows && !pairs_calls(question) ? entries_of(question.ends) : std::vector<Description>{});
  add(question.also_recorded);
}

void Selection::add(const std::vector<Description>& descriptions) {
  parts_.emplace_back(Selector(descriptions, Selector::Switches::pass_over, Returns::after_callees),
                      RecordedSelector(descriptions));
}

std::vector<std::string> Selection::for_each(Part part, SiteOrigin origin, const Sink& sink) {
  auto& [live, recorded] = parts_[part];
  if (part != probes && live.descriptions().empty()) return {};
  if (const auto* file = std::get_if<const RecordedFile*>(&origin)) {
    recorded.for_each(**file,
                      [&](Site&& site, const RecordedSite& kept) { sink(std::move(site), &kept); });
    return {};
  }
  const Module& module = *std::get<const Module*>(origin);
  if (live.descriptions().empty() && !module.is_executable) return {};
  return live.for_each(module, [&](Site&& site) { sink(std::move(site), nullptr); }).warnings;
}

void Selection::require_matches(Part part, const std::string& target, bool is_recording) const {
  const auto& [live, recorded] = parts_[part];
  is_recording ? recorded.require_matches(target) : live.require_matches(target);
}

}  // namespace sdt
