#include "commands/trace/trace.h"

#include <algorithm>
#include <chrono>
#include <utility>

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

Losses all_losses(Engine& engine, const Answers& answers) {
  Losses losses = engine.losses();
  return losses += answers.own_losses();
}

// Until the target ends, the time is up, the user asks, or nobody reads.
void follow(Engine& engine, const Request& request, Answers& answers) {
  Clock::time_point now = Clock::now();
  const auto after = [&now](const std::optional<std::chrono::nanoseconds>& time) {
    return time ? now + *time : Clock::time_point::max();
  };
  const Clock::time_point end = after(request.duration);
  Clock::time_point next_totals = after(request.interval);
  Clock::time_point next_loss_check = now + kLossCheckPeriod;
  while (!stop_was_asked() && answers.has_reader()) {
    const auto wait = std::min({end, next_totals, now + kLongestWait}) - now;
    if (!engine.poll(std::chrono::ceil<std::chrono::milliseconds>(wait))) return;
    now = Clock::now();
    if (now >= end) return;
    if (request.interval && now >= next_totals) {
      answers.report_totals(engine.take_totals(), all_losses(engine, answers));
      while (next_totals <= now) next_totals += *request.interval;
    }
    if (now >= next_loss_check) {
      answers.report_losses(all_losses(engine, answers), false);
      next_loss_check = now + kLossCheckPeriod;
    }
    answers.flush();
  }
}

}  // namespace

int run_trace(const TraceOptions& options) {
  const Request request = make_request(options);
  Answers answers(options, request);
  Selection selection = request.selection;
  selection.on_confirmed = [&answers](const Planner& planner) {
    catch_stop_signals();
    answers.open(planner);
  };
  Planner planner(request.question, std::move(selection));
  const auto [engine, engine_name] =
      make_engine(request.engine, {request.target, request.question, planner, answers});

  engine->start();
  announce_start(request, planner, engine_name);
  follow(*engine, request, answers);
  engine->finish();

  std::vector<Row> rows = engine->take_totals();
  const Losses losses = all_losses(*engine, answers);
  const bool is_read = answers.has_reader();
  answers.report_totals(std::move(rows), losses);
  if (is_read) answers.report_losses(losses, true);
  answers.finish();
  if (is_read && answers.is_empty()) explain_silence(request, planner);
  return engine->exit_status().value_or(0);
}

}  // namespace sdt
