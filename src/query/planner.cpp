#include "query/planner.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/messages.h"
#include "query/question_planner.h"

namespace sdt {
namespace {

constexpr std::size_t kMaxBarrenFiles = 4096;

auto file_version(const Module& module) {
  struct stat status {};
  ::fstat(module.file->fd(), &status);
  return std::tuple(module.file->id(), status.st_ctim.tv_sec, status.st_ctim.tv_nsec,
                    module.is_executable);
}

// At one address a function is entered before it returns, and a site that is both an end and a
// start closes the old pair before it opens the next. A context takes in its own start and end.
bool fires_before(const SitePlan& a, const SitePlan& b) {
  const auto rank = [](const SitePlan& plan) {
    const SiteKind kind = plan.site.kind;
    const int stage = kind == SiteKind::entry    ? 0
                      : kind == SiteKind::marker ? 1
                      : kind != SiteKind::exit   ? 2
                                                 : 3;
    const int turn = plan.role == Role::during_end ? 3
                     : plan.role > Role::end       ? 0
                     : plan.role == Role::end      ? 1
                                                   : 2;
    return std::tuple(plan.site.address, stage, turn);
  };
  return rank(a) < rank(b);
}

}  // namespace

Planner::Planner(std::vector<Question> questions, PlanOptions options)
    : questions_(std::move(questions)),
      state_(std::make_unique<PlanningState>(PlanningState{.options = std::move(options)})) {
  for (Question& question : questions_) {
    const QuestionId id{static_cast<std::uint8_t>(planners_.size())};
    planners_.push_back(std::make_unique<QuestionPlanner>(question, id, *state_));
  }
}

Planner::~Planner() = default;

void Planner::bypass_kernel() { state_->kernel.is_bypassed = true; }

std::uint64_t Planner::planned() const {
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < planners_.size(); ++i) {
    if (!questions_[i].is_companion) total += planners_[i]->planned();
  }
  return total;
}

std::span<SitePlan> Planner::add(TracedFile file, std::vector<SitePlan> sites) {
  if (!std::is_sorted(sites.begin(), sites.end(), fires_before)) {
    std::stable_sort(sites.begin(), sites.end(), fires_before);
  }
  const std::span<SitePlan> added = state_->sites.add(std::move(file), std::move(sites));
  for (SitePlan& plan : added) planners_[raw(plan.question)]->adopt(plan);
  if (!state_->is_confirmed) return added;
  for (const auto& planner : planners_) {
    planner->pair_by_name();
    planner->warn_of_unknown_name();
  }
  return added;
}

const ModulePlan* Planner::plan(const Module& module) {
  if (!has_descriptions() && !module.is_executable) return nullptr;
  if (const auto known = plan_of_.find(module.file->id()); known != plan_of_.end()) {
    return known->second;
  }
  if (barren_.size() == kMaxBarrenFiles) barren_.clear();
  if (!barren_.insert(file_version(module)).second) return nullptr;

  const auto analysis = Analysis::of(module);  // for all questions
  const std::uint64_t limit = options().max_probes;
  std::uint64_t total = planned();
  std::vector<SitePlan> sites;
  std::vector<std::uint64_t> counts;
  try {
    for (std::size_t i = 0; i < planners_.size(); ++i) {
      const bool is_counted = !questions_[i].is_companion;
      const std::uint64_t room = is_counted ? limit - std::min(total, limit) : limit;
      counts.push_back(planners_[i]->gather(&module, room, sites));
      total += is_counted ? counts.back() : 0;
    }
    if (state_->is_confirmed) require_within_limit(total, limit, "");
  } catch (const Error& error) {
    if (!state_->is_confirmed) throw;
    warn(fmt::format("{} is not traced: {}", module.file->path(), error.what()));
    return nullptr;
  }
  for (std::size_t i = 0; i < planners_.size(); ++i) planners_[i]->accept(counts[i]);
  if (sites.empty() || total > limit) return nullptr;
  const ElfFile& file = *module.file;
  for (const SitePlan& plan : sites) {
    // A timeline's sites get their final programs later.
    const bool may_await = questions_[raw(plan.question)].pairs_by_name();
    if (plan.program->awaits_return() || (may_await && plan.site.in_function.can_await_return)) {
      tail_routes_[file.id()].new_callers.push_back(plan.site.in_function.start);
    }
  }
  TracedFile traced{file.path(),          file.build_id(),
                    module.is_executable, file.machine().word_size,
                    file.type(),          std::string(machine_name(file.machine()))};
  return plan_of_[file.id()] =
             &modules_.emplace_back(ModulePlan{module, add(std::move(traced), std::move(sites))});
}

void Planner::plan(std::span<const Module> modules) {
  for (const Module& module : modules) plan(module);
  if (tail_routes_.empty()) return;
  follow_tail_calls(modules, state_->kernel, tail_routes_);
  for (const Module& module : modules) {
    const auto routes = tail_routes_.find(module.file->id());
    if (routes == tail_routes_.end() || routes->second.waypoints.empty()) continue;
    const ModulePlan*& plan = plan_of_[module.file->id()];
    if (plan == nullptr) plan = &modules_.emplace_back(ModulePlan{module});
  }
}

std::span<const TailWaypoint> Planner::seal(const ModulePlan& plan) {
  TailRoutes& routes = tail_routes_[plan.module.file->id()];
  routes.is_sealed = true;
  return routes.waypoints;
}

void Planner::plan(const RecordedFile& recorded) {
  std::vector<SitePlan> sites;
  for (const auto& planner : planners_) {
    planner->accept(planner->gather(&recorded, UINT64_MAX, sites));
  }
  add(recorded.file, std::move(sites));
  is_replay_ = true;
}

void Planner::confirm(const std::string& target_name) {
  if (state_->is_confirmed) return;
  if (!is_replay_) require_within_limit(planned(), options().max_probes, target_name);
  for (const auto& planner : planners_) {
    if (!options().wait || planner->has_matched_all()) {
      planner->require_an_answer(target_name, is_replay_);
    }
    planner->pair_by_name();
  }
  state_->is_confirmed = true;
  if (options().on_confirmed) options().on_confirmed(*this);
}

void Planner::skip(const SitePlan& site, const std::string& reason) {
  if (!state_->sites.skip(site.id) || question(site.question).is_companion) return;
  record_skip({probe_name(site.site), site.file->path, site.site.address, reason});
  warn_once(fmt::format("{} at {:#x} is not traced: {}", probe_name(site.site),
                        raw(site.site.address), reason));
}

void Planner::record_skip(SkippedSites skipped) { state_->record_skip(std::move(skipped)); }

void Planner::warn_once(const std::string& text) { state_->warn_of_site(text); }

bool Planner::has_warned(const std::string& text) const { return state_->warnings.contains(text); }

std::vector<SkippedSites> Planner::take_skipped() {
  return std::exchange(state_->untold_skips, {});
}

std::uint64_t Planner::skipped_count() const { return state_->skipped_count; }

const SiteTable& Planner::sites() const { return state_->sites; }

const PlanOptions& Planner::options() const { return state_->options; }

bool Planner::has_descriptions() const {
  return any([](const Question& question) {
    return !question.probes.empty() || !question.during.empty();
  });
}

const std::vector<hit_test>& Planner::tests() const { return state_->tests; }

const HitProgram& Planner::judge(QuestionId id) const { return planners_[raw(id)]->judge(); }

const std::string& Planner::shared_name(QuestionId id) const {
  return planners_[raw(id)]->shared_name();
}

std::size_t Planner::scope_limit() const {
  return any(&Question::pairs_by_name) ? std::size_t{HIT_MAX_SCOPES} : state_->scope_count;
}

void Planner::turn_off(TurnedOff off) {
  if (state_->sites.turn_off(off)) turned_off_.push_back(std::move(off));
}

}  // namespace sdt
