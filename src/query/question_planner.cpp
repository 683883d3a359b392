#include "query/question_planner.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/messages.h"
#include "base/text.h"
#include "elf/semaphore_layout.h"

namespace sdt {

namespace {

bool is_whole_span(const Site& site) { return site.span && site.span->is_selected_whole; }

bool may_name_span(const Description& description) {
  return description.is_marker && !description.name.empty();
}

}  // namespace

QuestionPlanner::Writing::Writing(const Question& question, QuestionId id,
                                  std::uint8_t during_scope, std::vector<hit_test>& tests)
    : terms(question),
      binder(question, terms),
      compiler(question, id, terms, binder, during_scope, tests) {}

QuestionPlanner::QuestionPlanner(Question& question, QuestionId id, PlanningState& state)
    : question_(question),
      id_(id),
      state_(state),
      pairings_(question, id, state.scope_count),
      writing_(question, id, pairings_.during_scope(), state.tests),
      bare_writing_(bare_, id, 0, state.tests),
      judge_(writing_.compiler.judge()),
      selection_(question) {
  const bool awaits_spans =
      state.options.wait && pairs_spans() &&
      std::any_of(question.probes.begin(), question.probes.end(), may_name_span);
  question.has_pairs = question.pairs || question.pairs_by_name() || awaits_spans;
  question.may_match =
      question.match || question.pairs_by_name() || pairs_halves(question) || awaits_spans;
  question.has_scopes = question.has_pairs || !question.during.empty() ||
                        writing_.terms.borrows_from(Term::Lender::entry);
}

// A timeline pairs them by their names, and a recording without a filter leaves that to its reader.
bool QuestionPlanner::pairs_spans() const {
  return !question_.pairs && !question_.pairs_by_name() && !question_.is_tree() &&
         !(question_.is_recorded() && question_.filter.branches.empty());
}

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
  const auto check = [&](const ValueInfo& info) {
    if (!info.argument || is_recorded) return;
    const Argument& argument = site.args[*info.argument];
    if (!argument.caveat.empty() && state_.caveats.insert(argument.caveat).second) {
      warn(about(argument.caveat));
    }
    // A function's missing values, such as the result at a tail call, are told of when they are
    // met.
    const auto* missing = std::get_if<Unavailable>(&argument.location);
    if (missing != nullptr && !is_function_probe(site.kind) &&
        !(missing->vector_register && state_.kernel.is_bypassed)) {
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

SiteValues QuestionPlanner::values_of(const SitePlan& plan, const Pairing& call,
                                      std::uint8_t word_size, Analysis* analysis,
                                      const Writing& writing) const {
  const bool is_return =
      plan.site.kind == SiteKind::exit && plan.role <= Role::end && &writing == &writing_;
  const auto entry = is_return ? entry_terms_.find(call.group) : entry_terms_.end();
  const Binder& binder = writing.binder;
  return {plan.site,
          word_size,
          analysis,
          plan.type_infos,
          plan.recorded,
          {&writing.terms, entry != entry_terms_.end() ? entry->second : nullptr,
           &binder.during_terms(), plan.role == Role::end ? &binder.start_terms() : nullptr},
          &binder.argument_names(),
          state_.kernel.is_bypassed,
          !plan.site.in_function.is_go && is_function_probe(plan.site.kind) &&
              !question_.pairs_by_name()};
}

std::optional<Pairing> QuestionPlanner::keep_entry_registers(const Site& site, Draft& draft) {
  const auto call = pairings_.of_registers(site, draft.number, !state_.is_confirmed);
  if (!call || !draft.keep_registers.insert(site.in_function.start).second) return call;
  question_.has_scopes = true;
  Selector entries({{.is_marker = false,
                     .function = fmt::format("sub_{:x}", raw(site.in_function.start)),
                     .entry = true,
                     .is_optional = true}});
  entries.place_for(state_.kernel);
  for (Site& entry : entries.select(*std::get<const Module*>(draft.origin))) {
    if (entry.problem) continue;
    entry.function = site.in_function.body;
    SitePlan plan{.question = id_,
                  .role = Role::call_entry,
                  .site = std::move(entry),
                  .during_terms = &bare_writing_.binder.during_terms()};
    const SiteValues values =
        values_of(plan, {}, draft.word_size, draft.analysis.get(), bare_writing_);
    auto program =
        bare_writing_.compiler.compile(values, {}, {.role = plan.role, .registers = call});
    if (!program) continue;
    plan.program = state_.sites.share(std::move(*program));
    draft.sites.push_back(std::move(plan));
    ++draft.usable;
  }
  return call;
}

const HitProgram* QuestionPlanner::add(SitePlan plan, const Pairing& pairing, Draft& draft,
                                       Writing& writing) {
  const bool is_subject = plan.role <= Role::end && &writing == &writing_;
  const bool needs_return =
      is_subject ? pairs_calls(question_) : are_calls(question_.during, question_.until);
  if (plan.site.in_function.is_inlined && plan.role != Role::single && needs_return)
    plan.role = Role::inlined;
  if (plan.site.in_function.is_inlined && is_subject && question_.is_tree())
    plan.role = Role::inlined;
  SiteDuty duty{plan.role, pairing};
  if (!entry_terms_.empty()) duty.call = pairings_.of_call(plan.site, draft.number, plan.role);
  const SiteValues values =
      values_of(plan, duty.call, draft.word_size, draft.analysis.get(), writing);
  const BoundSite bound = writing.binder.bind(values, plan.role);
  const Terms& terms = writing.terms;
  if (plan.role == Role::single && question_.has_histograms()) {
    const Field measure = bound.terms[terms.measure.value_or(0)];
    if (measure == Field{} || values.describe(measure).type.kind == Kind::string) return nullptr;
  }
  if (const Field measure = terms.measure ? bound.terms[*terms.measure] : Field{};
      measure != Field{} && measure.source != Field::Source::during) {
    const Look look = values.describe(measure).type.look;
    question_.measure_look = question_.measure_look.value_or(look) == look ? look : Look::plain;
  }
  if (is_subject && question_.match && bound.terms[terms.identity.value_or(0)] == Field{}) {
    leave_out(plan.site, "it lacks the value that --match needs", draft);
    return nullptr;
  }
  if (++draft.usable > draft.room) return nullptr;
  for (const Formula& formula : bound.formulas(values)) {
    if (duty.registers || find_node(formula, FormulaNode::Op::entry_register) == nullptr) continue;
    duty.registers = keep_entry_registers(plan.site, draft);
  }
  auto program = writing.compiler.compile(values, bound, duty);
  if (!program) {
    --draft.usable;
    leave_out(
        plan.site,
        fmt::format(
            "it needs more than {} values at once, or more than {} steps; name fewer with --show",
            +HIT_MAX_VALUES, +HIT_MAX_STEPS),
        draft);
    return nullptr;
  }
  if (plan.role < Role::handler) warn_of_limits(plan.site, *program, plan.recorded != nullptr);
  plan.question = id_;
  plan.program = state_.sites.share(std::move(*program));
  plan.during_terms = &writing.binder.during_terms();
  if (!question_.pairs_by_name()) release_source(plan.site);
  return draft.sites.emplace_back(std::move(plan)).program;
}

void QuestionPlanner::select(Selection::Part part, Draft& draft, const PlanSink& sink) {
  const auto* module = std::get_if<const Module*>(&draft.origin);
  const auto take = [&](Site&& site, const RecordedSite* recorded) {
    if (module != nullptr && (site.problem || !site.offset)) {
      return leave_out(site, site.problem.value_or("not in the file"), draft);
    }
    const auto& declare = state_.options.declare;
    const std::uint64_t type_infos = module != nullptr && declare ? declare(**module, site) : 0;
    sink({.site = std::move(site), .type_infos = type_infos, .recorded = recorded});
  };
  for (const std::string& warning : selection_.for_each(part, draft.origin, state_.kernel, take)) {
    state_.warn_of_site(fmt::format("{}: {}", draft.path, warning));
  }
}

void QuestionPlanner::hold(Selection::Part part, Draft& draft, std::vector<SitePlan>& held) {
  select(part, draft, [&](SitePlan&& plan) {
    if (is_whole_span(plan.site) && plan.site.span->is_start) return;
    if (part == Selection::ends) writing_.binder.note_arguments(plan.site);
    writing_.binder.note_end(plan.site, part == Selection::ends ? Role::end : Role::during_end);
    if (held.size() < draft.room) return held.push_back(std::move(plan));
    ++draft.usable;
  });
}

// Its events are plain ones, and only their role tells a tree what they are for.
void QuestionPlanner::add_catcher(SitePlan plan, Draft& draft) {
  plan.site.args.clear();
  if (add(std::move(plan), {}, draft, bare_writing_) != nullptr)
    draft.sites.back().role = Role::catcher;
}

void QuestionPlanner::gather_during(Draft& draft) {
  std::vector<SitePlan> ends;
  hold(Selection::until, draft, ends);
  const bool has_written_ends = !question_.until.empty() && !question_.until.front().is_optional;
  select(Selection::during, draft, [&](SitePlan&& plan) {
    if (is_whole_span(plan.site) && !plan.site.span->is_start) {
      if (!has_written_ends) ends.push_back(std::move(plan));
      return;
    }
    const auto is_same = [&](const SitePlan& end) {
      return end.site.address == plan.site.address && end.site.name == plan.site.name;
    };
    plan.role = std::erase_if(ends, is_same) > 0 ? Role::during_restart : Role::during_start;
    has_during_end_ |= plan.role == Role::during_restart;
    add(std::move(plan), {}, draft, writing_);
  });
  has_during_end_ |= !ends.empty();
  for (SitePlan& plan : ends) {
    plan.role = Role::during_end;
    add(std::move(plan), {}, draft, writing_);
  }
  select(Selection::handlers, draft, [&](SitePlan&& plan) {
    if (question_.is_tree()) add_catcher(plan, draft);
    plan.role = Role::handler;
    if (are_calls(question_.during, question_.until)) add(std::move(plan), {}, draft, writing_);
  });
}

void QuestionPlanner::gather_entries(Selection::Part part, Role role_of_return, Draft& draft) {
  select(part, draft, [&](SitePlan&& plan) {
    const Pairing call = pairings_.of_call(plan.site, draft.number, role_of_return);
    plan.role = Role::call_entry;
    if (const HitProgram* program = add(std::move(plan), call, draft, writing_)) {
      entry_terms_[call.group] = &program->terms;
    }
  });
}

void QuestionPlanner::add_subject(SitePlan plan, Role role, Draft& draft) {
  if (question_.stack && role != Role::end && plan.recorded != nullptr && !plan.recorded->stack) {
    throw UsageError(
        {.subject = "--stack",
         .cause = fmt::format("the stacks of {} were not recorded", probe_name(plan.site)),
         .remedy = "record again with --stack"});
  }
  plan.role = role;
  const Pairing pairing = role != Role::single ? pairings_.of(plan.site, draft.number) : Pairing{};
  add(std::move(plan), pairing, draft, writing_);
}

// An end is bound after its start, but the start needs to know its names.
void QuestionPlanner::gather_subjects(Draft& draft) {
  std::vector<SitePlan> ends;
  hold(Selection::ends, draft, ends);
  const auto take = [&](SitePlan&& plan) {
    const Site& site = plan.site;
    if (!draft.recorded_anyway.empty() &&
        draft.recorded_anyway.contains({site.address, probe_name(site)})) {
      return;
    }
    const bool is_second_half = is_whole_span(site) && !site.span->is_start;
    if (question_.pairs) {
      if (!is_second_half) add_subject(std::move(plan), Role::start, draft);
    } else if (!is_whole_span(site) || !pairs_spans()) {
      if (!question_.reports_open) add_subject(std::move(plan), Role::single, draft);
    } else if (state_.is_confirmed && !question_.may_match) {
      leave_out(site, "a span in a file that is loaded later needs --wait", draft);
    } else {
      question_.has_spans = question_.has_pairs = question_.may_match = question_.has_scopes = true;
      is_second_half ? ends.push_back(std::move(plan))
                     : add_subject(std::move(plan), Role::start, draft);
    }
  };
  // A name means a variable only if no probe has such an argument, so all must be seen first.
  const bool must_wait = !writing_.terms.texts.empty();
  std::vector<SitePlan> waiting;
  select(Selection::probes, draft, [&](SitePlan&& plan) {
    writing_.binder.note_arguments(plan.site);
    if (must_wait && waiting.size() < draft.room) return waiting.push_back(std::move(plan));
    take(std::move(plan));
  });
  for (SitePlan& plan : waiting) take(std::move(plan));
  for (SitePlan& end : ends) add_subject(std::move(end), Role::end, draft);
}

std::uint64_t QuestionPlanner::gather(SiteOrigin origin, std::uint64_t room,
                                      std::vector<SitePlan>& sites) {
  Draft draft{origin, sites, room, ++files_};
  if (const auto* module = std::get_if<const Module*>(&origin)) {
    latest_analysis_ = draft.analysis = Analysis::of(**module);
    draft.path = (*module)->file->path();
    draft.word_size = (*module)->file->machine().word_size;
  } else {
    draft.path = std::get<const RecordedFile*>(origin)->file.path;
    draft.word_size = std::get<const RecordedFile*>(origin)->file.word_size;
  }
  select(Selection::also_recorded, draft, [&](SitePlan&& plan) {
    if (plan.site.function == kCatcher) plan.site.args.clear();
    draft.recorded_anyway.emplace(plan.site.address, probe_name(plan.site));
    add(std::move(plan), {}, draft, bare_writing_);
  });
  gather_during(draft);
  gather_entries(Selection::entries_of_probes, Role::start, draft);
  gather_entries(Selection::entries_of_ends, Role::end, draft);
  gather_subjects(draft);
  if (draft.unusable > 0) {
    warn(fmt::format("{}: skipped {} that cannot be probed{} {}", draft.path,
                     counted(draft.unusable, "site"), draft.unusable > 1 ? ", such as" : ":",
                     draft.first_problem));
  }
  return draft.usable;
}

void QuestionPlanner::adopt(SitePlan& plan) {
  if (!question_.pairs_by_name() || plan.role != Role::single) return;
  pairings_.note(plan.site);
  adopted_.push_back({&plan, files_, latest_analysis_.lock()});
}

void QuestionPlanner::pair_by_name() {
  const std::vector<Adopted> adopted = std::exchange(adopted_, {});
  for (const auto& [plan, file, analysis] : adopted) {
    const auto half = pairings_.by_name(plan->site, file);
    if (!half) continue;
    const SiteDuty duty{half->first, half->second, pairings_.of_call(plan->site, file, plan->role)};
    const SiteValues values =
        values_of(*plan, duty.call, plan->file->word_size, analysis.get(), writing_);
    auto program =
        writing_.compiler.compile(values, writing_.binder.bind(values, Role::single), duty);
    if (!program) continue;
    plan->role = duty.role;
    plan->program = state_.sites.share(std::move(*program));
  }
  for (const Adopted& each : adopted) release_source(each.plan->site);
}

bool QuestionPlanner::has_matched_all() const {
  try {
    for (const auto part :
         {Selection::probes, Selection::ends, Selection::during, Selection::until}) {
      selection_.require_matches(part, "", false);
    }
    return planned_ > 0;
  } catch (const Error&) {
    return false;
  }
}

void QuestionPlanner::warn_of_unknown_name() {
  const auto fault = writing_.binder.unknown_name();
  if (fault && writing_.binder.has_bound()) state_.warn_of_site(fault->what());
}

// A command is often a wrapper, such as env or a script, around the program that is meant.
Error QuestionPlanner::with_hint_to_wait(Diagnosis diagnosis) const {
  if (state_.options.could_wait && planned_ == 0) {
    if (!diagnosis.remedy.empty()) diagnosis.remedy += "; ";
    diagnosis.remedy += "for a program or library that it loads later, add --wait";
  }
  return Error(std::move(diagnosis));
}

void QuestionPlanner::require_ends(const std::string& target_name) const {
  if (!question_.during.empty() && !has_during_end_) {
    throw UsageError({.subject = "--during",
                      .cause = fmt::format("nothing in {} is known to end '{}'", target_name,
                                           question_.during.front().text),
                      .remedy = "name its end with --until"});
  }
  if (question_.reports_open && !question_.pairs && !question_.has_spans) {
    throw UsageError({.subject = "--open",
                      .cause = "the probes have no end to wait for",
                      .remedy = "name one with --latency END, or select a span"});
  }
}

void QuestionPlanner::require_an_answer(const std::string& target_name, bool is_recording) {
  try {
    selection_.require_matches(Selection::probes, target_name, is_recording);
    selection_.require_matches(Selection::during, target_name, is_recording);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw with_hint_to_wait(error.diagnosis());
  }
  selection_.require_matches(Selection::ends, target_name, is_recording);
  selection_.require_matches(Selection::until, target_name, is_recording);
  require_ends(target_name);
  const auto fault = writing_.binder.unknown_name();
  if (fault && writing_.binder.has_bound()) throw UsageError(fault->diagnosis());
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
  for (const std::string& gap : writing_.binder.gaps()) state_.warn_of_site(gap);
}

}  // namespace sdt
