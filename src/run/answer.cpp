#include "run/answer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/message_hooks.h"
#include "base/messages.h"
#include "base/text.h"
#include "report/json_lines.h"
#include "report/losses.h"
#include "run/advice.h"

namespace sdt {

bool Answer::admit(std::uint64_t count) {
  const bool is_full = setup_.channel != nullptr && setup_.outlets.is_full(*setup_.channel->spool);
  (is_full ? own_losses_.events : matches_) += count;
  if (!std::exchange(has_dropped_, is_full) && is_full) on_break(0);
  return !is_full;
}

void Answer::take(const Event& event) {
  if (!admit(1)) return;
  on_event(event);
  if (question_.is_companion) return;
  setup_.unavailable.check(event);
  if (event.start != nullptr) probe_cost_.add(*event.start->plan, event.time - event.start->time);
}

void Answer::take(const PlainHits& hits) {
  if (admit(hits.count)) on_plain_hits(hits);
}

Losses Answer::losses(Source& source) const {
  Losses losses = source.losses(setup_.id);
  return losses += own_losses_;
}

bool Answer::pairs_by_nesting() const {
  const auto sites = setup_.planner.sites().all();
  return std::any_of(sites.begin(), sites.end(), [this](const SitePlan* plan) {
    return plan->question == setup_.id && plan->role == Role::start &&
           plan->program->last().left == HIT_NO_VALUE;
  });
}

void Answer::report_losses(Source& source, bool is_final) {
  const Losses totals = losses(source);
  // The question before it has told of all that is the program's doing.
  const std::string_view of = !question_.is_companion                            ? ""
                              : question_.purpose == Question::Purpose::timeline ? "timeline"
                                                                                 : "recording";
  std::string lead = setup_.number != 0 ? fmt::format("question {}: ", setup_.number) : "";
  if (!of.empty()) lead += fmt::format("in the {}, ", of);
  for (const LossKind& kind : kLossKinds) {
    const std::uint64_t total = totals.*kind.count;
    if (total <= reported_.*kind.count || !(kind.is_urgent || (is_final && of.empty()))) continue;
    const std::uint64_t count = total - std::exchange(reported_.*kind.count, total);
    if (Channel* printed = setup_.printed) {
      if (printed->is_json) printed->output.write(json_loss(setup_.number, kind.reason, count, of));
      printed->output.flush();
    }
    const std::string advice = advice_for(
        kind, question_, {reader_lagged_, has_interval(), pairs_by_nesting(), setup_.is_replay});
    warn_beside_data(fmt::format("{}{} {}{}{}", lead, counted(count, kind.noun), kind.explanation,
                                 advice.empty() ? "" : "; ", advice));
    if (kind.count == &Losses::events) reader_lagged_ = false;
  }
  tell_of_doubts(source, totals, lead, is_final);
}

void Answer::tell_of_doubts(Source& source, const Losses& totals, const std::string& lead,
                            bool is_final) {
  // A stream is judged as a whole.
  if (is_final || question_.answer == Question::Answer::totals) {
    if (const auto warning = probe_cost_.take_warning(source.engine())) warn(lead + *warning);
  }
  if (totals.overlapped > 0 && !question_.is_companion &&
      !std::exchange(has_told_of_overlap_, true)) {
    warn(lead +
         "the pairs of --during overlap on a thread without nesting, as on an event loop or in "
         "coroutines, so hits may be put down to the wrong one; choose a pair around work that "
         "never yields");
  }
  if (totals.crossed > 0 && !question_.is_companion &&
      !std::exchange(has_told_of_crossing_, true)) {
    const std::string& name = setup_.planner.shared_name(setup_.id);
    warn(fmt::format(
        "{0}some starts and their ends differ in '{1}', so work may overlap or change threads, and "
        "then the durations are wrong; to pair those that agree, add --match {1}",
        lead, name));
  }
  if (!is_final || totals.crowded == 0) return;
  warn(
      fmt::format("{}in {}, strings may have been cut short of --string-size: a site has more of "
                  "them than there was room for; raise --string-size, or name fewer with --show",
                  lead, counted(totals.crowded, "hit")));
}

bool Answer::is_read_in_time() const {
  const bool has_room =
      setup_.channel == nullptr || setup_.outlets.has_room(*setup_.channel->spool);
  reader_lagged_ |= !has_room && setup_.channel == setup_.printed;
  return has_room;
}

bool Answer::has_reader() const {
  const Channel* channel = setup_.printed != nullptr ? setup_.printed : setup_.channel;
  return channel == nullptr || channel->has_reader();
}

}  // namespace sdt
