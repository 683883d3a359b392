#include "commands/trace/trace.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/clock.h"
#include "base/messages.h"
#include "base/own_proc.h"
#include "commands/trace/answers.h"
#include "commands/trace/engines.h"
#include "commands/trace/request.h"
#include "commands/trace/status.h"
#include "commands/trace/stop_signals.h"

namespace sdt {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kLongestWait{200};
constexpr std::chrono::seconds kLossCheckPeriod{1};
constexpr std::chrono::seconds kTracedShutdown{1};

Losses all_losses(Engine& engine, const Answers& answers) {
  Losses losses = engine.losses();
  return losses += answers.own_losses();
}

// Until the target ends, the time is up, the user asks, or nobody reads.
void follow(Engine& engine, const Request& request, const Planner& planner, Answers& answers) {
  Clock::time_point now = Clock::now();
  const auto after = [&now](const std::optional<std::chrono::nanoseconds>& time) {
    return time ? now + *time : Clock::time_point::max();
  };
  const Clock::time_point end = after(request.duration);
  Clock::time_point next_totals = after(request.interval);
  Clock::time_point next_loss_check = now + kLossCheckPeriod;
  bool is_replaced = false;
  while (!stop_was_asked() && answers.has_reader()) {
    const auto wait = std::min({end, next_totals, now + kLongestWait}) - now;
    if (!engine.poll(std::chrono::ceil<std::chrono::milliseconds>(wait))) return;
    now = Clock::now();
    if (now >= end) return;
    // While the reader lags, totals and losses gather for a later report.
    const bool is_read = answers.is_read_in_time();
    if (request.interval && now >= next_totals) {
      const std::uint64_t until = monotonic_now();
      if (is_read) answers.report_totals(engine.take_totals(), all_losses(engine, answers), until);
      while (next_totals <= now) next_totals += *request.interval;
    }
    if (now >= next_loss_check) {
      if (is_read) answers.report_losses(all_losses(engine, answers), false);
      is_replaced = is_replaced || warn_if_file_was_replaced(request, planner);
      next_loss_check = now + kLossCheckPeriod;
    }
    answers.flush();
  }
}

// Then it decides for itself how to end, as it would without us.
bool got_ctrl_c_too(const Command* command) {
  return command != nullptr && stop_was_typed() && ::getpgid(raw(command->pid())) == ::getpgrp();
}

void follow_shutdown(Engine& engine) {
  const Clock::time_point end = Clock::now() + kTracedShutdown;
  while (!engine.command()->has_ended() && Clock::now() < end && engine.poll(kLongestWait)) {
  }
}

void await_shutdown(const Command& command) {
  if (command.has_ended()) return;
  forget_stop_request();
  note("tracing has ended; waiting for the command, which Ctrl-C again ends");
  while (!stop_was_asked() && !ends_within(command.end_fd(), kLongestWait.count())) {
  }
}

}  // namespace

int run_trace(const TraceOptions& options) {
  const Request request = make_request(options);
  // Only a file can be traced without looking at any process.
  require_proc();
  if (!std::holds_alternative<FileTarget>(request.target) || options.stack) require_own_pids();
  Answers answers(options, request);
  Selection selection = request.selection;
  selection.on_confirmed = [&answers](Planner& planner) {
    catch_stop_signals();
    answers.open(planner);
  };
  Planner planner(request.question, std::move(selection));
  const auto [engine, engine_name] =
      start_engine(request.engine, {request.target, request.question, planner, answers});

  answers.begin(engine_name.starts_with("kernel"));
  announce_start(request, planner, engine_name);
  follow(*engine, request, planner, answers);
  Command* const command = engine->command();
  const bool is_shutting_down = got_ctrl_c_too(command);
  if (is_shutting_down) follow_shutdown(*engine);
  const std::uint64_t end_time = monotonic_now();
  answers.allow_waiting();
  engine->finish();

  std::vector<Row> rows = engine->take_totals();
  const Losses losses = all_losses(*engine, answers);
  const bool is_read = answers.has_reader();
  answers.report_totals(std::move(rows), losses, end_time);
  if (is_read) answers.report_losses(losses, true);
  answers.finish();
  if (is_shutting_down) await_shutdown(*command);
  const int status = command != nullptr ? command->finish().value_or(0) : 0;
  if (command != nullptr) tell_of_death(*command);
  if (is_read && answers.is_empty()) explain_silence(request, planner, command, status);
  return answers.drain() || status != 0 ? status : 1;
}

}  // namespace sdt
