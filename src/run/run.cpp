#include "run/run.h"

#include <unistd.h>

#include <algorithm>

#include "base/messages.h"
#include "base/own_proc.h"
#include "process/death.h"
#include "run/answers.h"
#include "run/budget.h"
#include "run/engines.h"
#include "run/known_markers.h"
#include "run/probe_cost.h"
#include "run/status.h"
#include "run/stop_signals.h"

namespace sdt {
namespace {

using std::chrono::nanoseconds;

constexpr std::chrono::milliseconds kLongestWait{200};
constexpr nanoseconds kLossCheckPeriod = std::chrono::seconds(1);
constexpr nanoseconds kTracedShutdown = std::chrono::seconds(1);

// Then it decides for itself how to end, as it would without us.
bool got_ctrl_c_too(const Command* command) {
  return command != nullptr && stop_was_typed() && ::getpgid(raw(command->pid())) == ::getpgrp();
}

void await_shutdown(const Command& command) {
  if (command.has_ended()) return;
  forget_stop_request();
  note("tracing has ended; waiting for the command, which Ctrl-C again ends");
  while (!stop_was_asked() && !ends_within(command.end_fd(), kLongestWait.count())) {
  }
}

class Run {
 public:
  explicit Run(const Request& request)
      : request_(request),
        is_replay_(std::holds_alternative<RecordingTarget>(request.target)),
        answers_(request),
        planner_(questions_of(request), plan_options()) {}

  int perform() {
    start();
    const std::uint64_t start_time = source_->now();
    follow();
    Command* const command = source_->command();
    const bool is_shutting_down = got_ctrl_c_too(command);
    if (is_shutting_down) follow_shutdown();
    const std::uint64_t end_time = source_->now();
    const bool is_read = answers_.has_reader();
    answers_.stop();
    source_->finish();
    if (budget_) budget_->finish();
    if (const auto signal = fatal_signal()) answers_.on_target_killed(*signal);
    answers_.finish(*source_, end_time);
    if (request_.engine == EngineChoice::automatic &&
        !std::holds_alternative<FileTarget>(request_.target)) {
      if (const auto advice =
              advice_on_traps(planner_.sites(), source_->trap_count(), end_time - start_time))
        note(*advice);
    }

    if (is_shutting_down) await_shutdown(*command);
    const int status = command != nullptr ? command->finish().value_or(0) : 0;
    if (command != nullptr) tell_of_death(*command);
    for (const Answers::Silent& silent :
         is_read ? answers_.silent() : std::vector<Answers::Silent>{}) {
      explain_silence(request_, planner_, silent.question, silent.number, command, status);
    }
    return answers_.drain() || status != 0 ? status : 1;
  }

 private:
  PlanOptions plan_options() {
    PlanOptions options = request_.plan;
    options.has_budget = request_.budget.has_value();
    options.wait |= std::holds_alternative<CommandTarget>(request_.target) &&
                    names_late_provider(questions_of(request_));
    options.on_confirmed = [this](Planner& planner) {
      catch_stop_signals();
      answers_.open(planner);
    };
    return options;
  }

  void start() {
    // Only a file can be traced without looking at any process.
    if (!is_replay_) require_proc();
    if (!is_replay_ &&
        (!std::holds_alternative<FileTarget>(request_.target) || planner_.any(&Question::stack))) {
      require_own_pids();
    }
    std::optional<Pid> pid;
    if (const auto* process = std::get_if<ProcessTarget>(&request_.target))
      process_ = open_pidfd(pid.emplace(process->pid));
    ChosenSource chosen = start_source(request_.engine, {request_.target, planner_, answers_});
    source_ = std::move(chosen.source);
    answers_.begin(*source_);
    if (!is_replay_) announce_start(request_, planner_, chosen.name);
    if (const Command* command = source_->command()) pid = command->pid();
    if (request_.budget) budget_.emplace(*request_.budget, planner_, *source_, pid);
  }

  std::optional<int> fatal_signal() {
    if (process_)
      return fatal_signal_of(std::get<ProcessTarget>(request_.target).pid, process_.get());
    Command* const command = source_->command();
    return command != nullptr && command->has_ended() && command->finish() ? command->fatal_signal()
                                                                           : std::nullopt;
  }

  // Until the target ends, the time is up, the user asks, or nobody reads.
  void follow() {
    std::uint64_t now = source_->now();
    const std::uint64_t end = request_.duration ? now + request_.duration->count() : UINT64_MAX;
    std::uint64_t next_loss_check = is_replay_ ? UINT64_MAX : now + kLossCheckPeriod.count();
    // A recording's time passes as fast as it is read.
    const nanoseconds longest_wait = is_replay_ ? nanoseconds::max() : kLongestWait;
    bool is_replaced = false;
    while (!stop_was_asked() && answers_.has_reader()) {
      const std::uint64_t due =
          std::max(now, std::min({end, answers_.next_due(), budget_ ? budget_->next_due() : end}));
      if (!source_->poll(nanoseconds(std::min<std::uint64_t>(due - now, longest_wait.count())))) {
        return;
      }
      now = source_->now();
      if (now >= end) return;
      if (budget_) budget_->on_time(now);
      answers_.on_time(*source_, now);
      if (now >= next_loss_check) {
        answers_.report_urgent_losses(*source_);
        is_replaced = is_replaced || warn_if_file_was_replaced(request_, planner_);
        next_loss_check = now + kLossCheckPeriod.count();
      }
      answers_.flush();
    }
  }

  void follow_shutdown() {
    const std::uint64_t end = source_->now() + kTracedShutdown.count();
    while (!source_->command()->has_ended() && source_->now() < end &&
           source_->poll(kLongestWait)) {
    }
  }

  const Request& request_;
  bool is_replay_;
  Answers answers_;
  Planner planner_;
  std::unique_ptr<Source> source_;
  UniqueFd process_;  // of -p
  std::optional<Budget> budget_;
};

}  // namespace

int run(const Request& request) {
  try {
    return Run(request).perform();
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw Error(with_known_absence(error.diagnosis(), questions_of(request)));
  }
}

}  // namespace sdt
