#include "query/question_planner.h"

#include <fmt/core.h>

#include "base/messages.h"
#include "base/text.h"
#include "elf/semaphore_layout.h"

namespace sdt {

QuestionPlanner::QuestionPlanner(const Question& question, QuestionId id, PlanningState& state)
    : question_(question),
      id_(id),
      state_(state),
      terms_(question),
      binder_(question, terms_),
      compiler_(question, id, terms_, state.tests),
      judge_(compiler_.judge()),
      pairings_(question, state.scope_count),
      starts_(question.probes),
      ends_(question.ends),
      recorded_starts_(question.probes),
      recorded_ends_(question.ends) {}

void QuestionPlanner::warn_of_limits(const Site& site, const HitProgram& program,
                                     bool is_recorded) {
  const auto about = [&site](std::string_view text) {
    return fmt::format("{}: {}", probe_name(site), text);
  };
  // The engines raise such semaphores by hand, and warn by themselves where they cannot.
  const auto needless = site.semaphore ? semaphore_warning(*site.semaphore) : std::nullopt;
  for (const std::string& warning : site.warnings) {
    if (warning != needless) state_.warn_of_site(about(warning));
  }
  if (const auto caveat = question_.pairs ? duration_caveat(site) : std::nullopt) {
    state_.warn_of_site(about(*caveat));
  }
  const auto check = [&](const ValueInfo& info) {
    if (!info.argument || is_recorded) return;
    const Argument& argument = site.args[*info.argument];
    if (!argument.caveat.empty() && state_.caveats.insert(argument.caveat).second) {
      warn(about(argument.caveat));
    }
    // A function's missing values, such as the result at a tail call, are told of when they are
    // met.
    if (std::holds_alternative<Unavailable>(argument.location) && !is_function_probe(site.kind)) {
      state_.warn_of_site(
          about(fmt::format("{} is unavailable: {}", argument.name, info.why_unreadable)));
    }
  };
  for (const ValueInfo& info : program.arguments) check(info);
  for (const auto& info : program.terms) {
    if (info) check(*info);
  }
}

void QuestionPlanner::leave_out(const Site& site, const std::string& problem, Draft& draft) {
  if (question_.is_companion) return;
  state_.record_skip({probe_name(site), draft.path, site.address, problem});
  if (draft.unusable++ == 0) draft.first_problem = probe_name(site) + ": " + problem;
}

void QuestionPlanner::add(SitePlan plan, const ElfFile* file, Draft& draft) {
  const SiteValues values{plan.site, draft.word_size, file, plan.type_infos, plan.recorded};
  const BoundSite bound = binder_.bind(values, plan.role);
  if (plan.role == Role::single && question_.has_histograms()) {
    const Field measure = bound.terms[terms_.measure.value_or(0)];
    if (measure == Field{} || values.describe(measure).type.kind == Kind::string) return;
  }
  if (question_.match && bound.terms[terms_.identity.value_or(0)] == Field{}) {
    return leave_out(plan.site, "it lacks the value that --match needs", draft);
  }
  if (++draft.usable > draft.room) return;
  auto program = compiler_.compile(values, bound, plan.role,
                                   question_.pairs ? pairings_.of(plan.site, files_) : Pairing{});
  if (!program) {
    --draft.usable;
    return leave_out(plan.site,
                     fmt::format("it needs more than {} values at once; name fewer with --show",
                                 +HIT_MAX_VALUES),
                     draft);
  }
  warn_of_limits(plan.site, *program, plan.recorded != nullptr);
  plan.question = id_;
  plan.program = state_.sites.share(std::move(*program));
  draft.sites.push_back(std::move(plan));
}

std::uint64_t QuestionPlanner::gather(const Module& module, std::uint64_t room,
                                      std::vector<SitePlan>& sites) {
  if (question_.probes.empty() && !module.is_executable) return 0;
  ++files_;
  Draft draft{sites, module.file->path(), module.file->machine().word_size, room};
  // An end is bound after its start, but the start needs to know its names.
  std::vector<SitePlan> ends;
  const auto adding = [&](Role role) {
    return [&, role](Site&& site) {
      if (site.problem || !site.offset) {
        return leave_out(site, site.problem.value_or("not in the file"), draft);
      }
      const auto& declare = state_.options.declare;
      const std::uint64_t type_infos = declare ? declare(module, site) : 0;
      SitePlan plan{.role = role, .site = std::move(site), .type_infos = type_infos};
      if (role != Role::end) return add(std::move(plan), module.file.get(), draft);
      binder_.note_end(plan.site);
      if (ends.size() < room) return ends.push_back(std::move(plan));
      ++draft.usable;
    };
  };
  if (!question_.ends.empty()) ends_.for_each(module, adding(Role::end));
  const auto facts = starts_.for_each(module, adding(question_.pairs ? Role::start : Role::single));
  for (SitePlan& end : ends) add(std::move(end), module.file.get(), draft);
  for (const auto& warning : facts.warnings) {
    state_.warn_of_site(fmt::format("{}: {}", draft.path, warning));
  }
  if (draft.unusable > 0) {
    warn(fmt::format("{}: skipped {} that cannot be probed{} {}", draft.path,
                     counted(draft.unusable, "site"), draft.unusable > 1 ? ", such as" : ":",
                     draft.first_problem));
  }
  return draft.usable;
}

std::uint64_t QuestionPlanner::gather(const RecordedFile& recorded, std::vector<SitePlan>& sites) {
  ++files_;
  Draft draft{sites, recorded.file.path, recorded.file.word_size};
  const auto adding = [&](Role role) {
    return [&, role](Site&& site, const RecordedSite& origin) {
      if (question_.stack && role != Role::end && !origin.stack) {
        throw UsageError(
            {.subject = "--stack",
             .cause = fmt::format("the stacks of {} were not recorded", probe_name(site)),
             .remedy = "record again with --stack"});
      }
      add({.role = role, .site = std::move(site), .recorded = &origin}, nullptr, draft);
    };
  };
  if (!question_.ends.empty()) {
    recorded_ends_.for_each(recorded,
                            [this](Site&& site, const RecordedSite&) { binder_.note_end(site); });
  }
  recorded_starts_.for_each(recorded, adding(question_.pairs ? Role::start : Role::single));
  if (!question_.ends.empty()) recorded_ends_.for_each(recorded, adding(Role::end));
  return draft.usable;
}

void QuestionPlanner::adopt(SitePlan& plan) {
  if (!question_.pairs_by_name()) return;
  pairings_.note(plan.site);
  adopted_.push_back(&plan);
}

void QuestionPlanner::pair_by_name() {
  for (SitePlan* plan : std::exchange(adopted_, {})) {
    const auto half = pairings_.by_name(plan->site, reinterpret_cast<std::size_t>(plan->file));
    if (!half) continue;
    const SiteValues values{plan->site, plan->file->word_size, nullptr, plan->type_infos,
                            plan->recorded};
    auto program =
        compiler_.compile(values, binder_.bind(values, Role::single), half->first, half->second);
    if (!program) continue;
    plan->role = half->first;
    plan->program = state_.sites.share(std::move(*program));
  }
}

bool QuestionPlanner::has_matched_all() const {
  try {
    starts_.require_matches("");
    ends_.require_matches("");
    return planned_ > 0;
  } catch (const Error&) {
    return false;
  }
}

void QuestionPlanner::warn_of_unknown_name() {
  const auto fault = binder_.unknown_name();
  if (fault && binder_.has_bound()) state_.warn_of_site(fault->what());
}

// A command is often a wrapper, such as env or a script, around the program that is meant.
Error QuestionPlanner::with_hint_to_wait(Diagnosis diagnosis) const {
  if (state_.options.could_wait && planned_ == 0) {
    if (!diagnosis.remedy.empty()) diagnosis.remedy += "; ";
    diagnosis.remedy += "for a program or library that it loads later, add --wait";
  }
  return Error(std::move(diagnosis));
}

void QuestionPlanner::require_an_answer(const std::string& target_name, bool is_recording) {
  try {
    is_recording ? recorded_starts_.require_matches(target_name)
                 : starts_.require_matches(target_name);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw with_hint_to_wait(error.diagnosis());
  }
  is_recording ? recorded_ends_.require_matches(target_name) : ends_.require_matches(target_name);
  const auto fault = binder_.unknown_name();
  if (fault && binder_.has_bound()) throw UsageError(fault->diagnosis());
  if (planned_ == 0) {
    if (is_recording) {
      throw Error({.subject = target_name,
                   .cause = "it holds no probes",
                   .remedy = "record again, with a program that loads them"});
    }
    if (question_.probes.empty()) {
      throw with_hint_to_wait({.subject = target_name,
                               .cause = "no markers to trace",
                               .remedy = "select a library's markers or a function with -e"});
    }
    throw Error({.subject = target_name,
                 .cause = "no selected site can be probed",
                 .remedy = "sdt-list shows each site's problem"});
  }
  for (const std::string& gap : binder_.gaps()) state_.warn_of_site(gap);
}

}  // namespace sdt
