#include "source/host.h"

#include <algorithm>
#include <array>

#include "source/host_machine.h"
#include "stack/packed_stack.h"

namespace sdt {
namespace {

constexpr std::size_t kMostOrphanWords = 32 << 20;

// `records` lie one after another.
template <typename Words>
void for_each_record(std::span<Words> records, const auto& visit) {
  while (!records.empty()) {
    const std::span<Words> record = records.first(hit_low(records[0] >> 32) / 8);
    visit(record);
    records = records.subspan(record.size());
  }
}

void mark_unended(std::span<std::uint64_t> record) {
  record[0] = std::uint64_t{hit_pack(hit_high(record[0] >> 32), record.size_bytes())} << 32 |
              hit_pack(HIT_RECORD_UNENDED, hit_low(record[0]));
}

bool is_outside(const Event& event) {
  const auto slot = event.plan->program->inside;
  return event.is_unended && slot && !was_read(event.values[*slot]);
}

}  // namespace

hit_input make_input(const Value& value, Type type) {
  return {value.bits, value.text.data(), static_cast<std::uint32_t>(value.text.size()),
          value.state == Value::State::absent ? std::uint8_t{HIT_ABSENT}
                                              : hit_tag(hit_state_for(value.state), kind_of(type))};
}

Host::Host(const Planner& planner, EventSink& sink, DecodingHelpers helpers,
           StartLister list_starts)
    : planner_(planner),
      sink_(sink),
      decoder_(planner.sites(), std::move(helpers)),
      list_starts_(std::move(list_starts)),
      losses_(planner.questions().size()) {
  if (list_starts_) return;
  list_starts_ = [this](const StartVisitor& visit) {
    if (machine_) machine_->for_each_start(visit);
  };
}

Host::~Host() = default;

HostMachine& Host::machine() {
  if (!machine_) machine_ = std::make_unique<HostMachine>(planner_);
  return *machine_;
}

const SitePlan* Host::plan_of_start(RecordWords record) const {
  if (record.size() < 2 || hit_low(record[0]) >= planner_.sites().size()) return nullptr;
  const SitePlan& plan = planner_.sites()[SiteId{hit_low(record[0])}];
  return (plan.program->first().flags & HIT_IS_START) != 0 ? &plan : nullptr;
}

bool Host::receive(RecordWords record, const Origin& origin) {
  if (const SitePlan* start = plan_of_start(record);
      start != nullptr && planner_.question(start->question).reports_open) {
    keep_open(record, origin.time);
    return true;
  }
  const Event* event = decoder_.decode(record, origin);
  if (event == nullptr) return false;
  if (event->plan->role > Role::end && event->plan->role != Role::catcher) return false;
  if (hit_high(record[0]) == HIT_RECORD_UNJUDGED) {
    judge(*event);
    return true;
  }
  if (planner_.question(event->plan->question).answer != Question::Answer::events) return false;
  if (!is_outside(*event)) sink_.on_event(*event);
  return true;
}

void Host::keep_open(RecordWords record, std::uint64_t time) {
  if (orphans_.size() > kMostOrphanWords) {
    ++losses_[raw(plan_of_start(record)->question)].starts_full;
    return;
  }
  orphans_.insert(orphans_.end(), record.begin(), record.end());
  const auto kept = std::span(orphans_).last(record.size());
  kept[1] = time;
  mark_unended(kept);
}

void Host::abandon(std::span<std::uint64_t> record) {
  const SitePlan* plan = plan_of_start(record);
  if (plan == nullptr) return;
  const std::uint8_t flags = plan->program->last().flags;
  const bool stays_open =
      plan->role == Role::start && planner_.question(plan->question).reports_open;
  if ((flags & HIT_COUNTS_LOOSE_ENDS) != 0) ++losses_[raw(plan->question)].unended;
  // Once the run has ended, the list of starts stays as it is.
  if (stays_open ? end_time_.has_value() : (flags & HIT_REPORTS_UNENDED) == 0) return;
  mark_unended(record);
  receive(record, {record[1]});
}

void Host::finish(std::uint64_t now) {
  end_time_ = now;
  if (!planner_.any(&Question::has_scopes)) return;
  list_starts_([this](std::span<std::uint64_t> record) { abandon(record); });
  for (std::size_t i = 0; i < losses_.size(); ++i) {
    const Question& question = planner_.questions()[i];
    if (question.reports_open && question.answer == Question::Answer::events) {
      report_open(QuestionId{static_cast<std::uint8_t>(i)}, now);
    }
  }
}

// Events come oldest first.
void Host::report_open(QuestionId question, std::uint64_t now) {
  const auto report = [&](RecordWords record) {
    const std::uint64_t time = record[1];
    const Event* event = decoder_.decode(record, {.time = time, .age = now - std::min(time, now)});
    if (event != nullptr && !is_outside(*event)) judge(*event);
  };
  const bool is_sorted = planner_.question(question).answer == Question::Answer::events;
  std::vector<std::uint64_t> words;
  const auto take = [&](std::span<std::uint64_t> record) {
    const SitePlan* plan = plan_of_start(record);
    if (plan == nullptr || plan->question != question || plan->role != Role::start) return;
    mark_unended(record);
    is_sorted ? void(words.insert(words.end(), record.begin(), record.end())) : report(record);
  };
  for_each_record(std::span(orphans_), take);
  list_starts_(take);
  std::vector<RecordWords> records;
  for_each_record(RecordWords(words), [&](RecordWords record) { records.push_back(record); });
  std::sort(records.begin(), records.end(), [](auto a, auto b) { return a[1] < b[1]; });
  for (const RecordWords record : records) report(record);
}

void Host::judge(const Event& event) {
  const SitePlan& first = decoder_.first_site();
  const HitProgram& program = *event.plan->program;
  std::array<hit_input, HIT_MAX_VALUES> inputs;  // NOLINT(*-member-init): only terms are read
  for (std::size_t slot = 0; slot < program.terms.size(); ++slot) {
    const ValueInfo* info = term_info(first, *event.plan, slot);
    if (slot != program.stack) {
      inputs[slot] =
          info != nullptr ? make_input(term_value(event, slot), info->type) : hit_input{};
    } else if (event.values[slot].bits != 0) {
      inputs[slot] = make_input(event.values[slot], {});
    } else {
      pack_stack(*event.stack, packed_stack_);
      inputs[slot] = make_input({.text = packed_stack_}, {Kind::string});
    }
  }
  machine().run(planner_.judge(first.question),
                {.site = raw(event.plan->id),
                 .start_site = &first != event.plan ? raw(first.id) : 0,
                 .inputs = inputs.data()});
  if (!machine_->emitted().empty()) sink_.on_event(event);
}

void Host::run(const SitePlan& plan, const Origin& origin, const hit_input* inputs) {
  machine().run(
      *plan.program,
      {.site = raw(plan.id), .time = origin.time, .thread = origin.thread(), .inputs = inputs});
  receive_emitted(origin);
}

void Host::receive_emitted(const Origin& origin) {
  for_each_record(machine_->emitted(), [&](RecordWords record) {
    receive(record, {record[1], origin.pid, origin.tid});
  });
}

void Host::forget_starts(std::uint32_t tid) {
  if (!machine_) return;
  machine_->forget_starts(tid, [this] { receive_emitted({}); });
  if (tid != 0 || !planner_.any(&Question::may_match)) return;
  machine_->for_each_start([this](std::span<std::uint64_t> record) { abandon(record); });
  machine_->reader().free_matched_starts();
}

std::vector<Row> Host::take_totals(QuestionId question, std::uint64_t now) {
  if (planner_.question(question).reports_open) report_open(question, end_time_.value_or(now));
  if (!machine_) return {};
  return machine_->reader().take_totals({planner_, question, decoder_.helpers().name_stack},
                                        question, [] {});
}

Losses Host::losses(QuestionId question) const {
  Losses losses = machine_ ? machine_->reader().losses(question) : Losses{};
  return losses += losses_[raw(question)];
}

}  // namespace sdt
