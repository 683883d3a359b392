#include "source/inprocess/collector.h"

#include <algorithm>
#include <thread>

#include "source/inprocess/history_copy.h"
#include "source/inprocess/stray_finder.h"

namespace sdt::inprocess {
namespace {

// A processor shows its stores to the others within microseconds, and before it runs another
// thread.
constexpr std::chrono::microseconds kLongestStoreDelay{500};
constexpr std::chrono::seconds kLongestPreemption{2};

}  // namespace

Collector::Collector(const SourceSetup& setup, const RingMemory& memory)
    : planner_(setup.planner),
      sink_(setup.sink),
      memory_(memory),
      names_(sink_, memory.geometry().tells_of_names != 0),
      host_(planner_, sink_, helpers(), std::bind_front(&Collector::list_starts, this)),
      reader_(memory, *this),
      store_(memory.shared().store, memory.store(), memory.geometry().store),
      owners_(SDT_MAX_SLOTS),
      stuck_turns_(SDT_MAX_SLOTS) {}

DecodingHelpers Collector::helpers() {
  return {.unwind = [this](std::uint32_t /*pid*/, const hit_snapshot& snapshot,
                           Bytes bytes) -> const Stack& { return images_.unwind(snapshot, bytes); },
          .name_stack = [this](std::uint64_t number) -> const Stack* {
            const auto walked = store_.stack(number);
            return walked.empty() ? nullptr : &images_.name(walked);
          },
          .translate =
              [this](std::uint64_t thread) {
                const RingOwner ours =
                    pids_.translate({static_cast<std::uint32_t>(thread >> 32),
                                     static_cast<std::uint32_t>(thread), namespace_of_record_});
                return Origin{.pid = ours.pid, .tid = ours.tid}.thread();
              }};
}

void Collector::on_owner(std::uint32_t queue, const RingOwner& owner) {
  const RingOwner former = std::exchange(owners_[queue], pids_.translate(owner));
  if (former.tid != 0 && !former.is_nested) sink_.on_break(former.tid);
  names_.on_thread({owners_[queue].pid, owners_[queue].tid, owner.name});
}

// A pair that is matched later may have its other half on any thread.
void Collector::on_gap(std::uint32_t /*queue*/) { sink_.on_break(0); }

bool Collector::on_hit(const RawHit& hit) { return receive(hit, owners_[hit.queue]); }

bool Collector::receive(const RawHit& hit, const RingOwner& owner) {
  namespace_of_record_ = owner.pid_namespace;
  has_untimed_events_ |= !hit.has_exact_time;
  return host_.receive(hit.record, {hit.time, owner.pid, owner.tid});
}

std::span<const PlainForm> Collector::plain_forms() {
  if (planner_.any(&Question::is_recorded)) update_plain_forms(planner_, plain_forms_);
  return plain_forms_;
}

void Collector::on_plain_hits(std::uint32_t queue, PlainHits hits) {
  hits.thread = Origin{.pid = owners_[queue].pid, .tid = owners_[queue].tid}.thread();
  sink_.on_plain_hits(hits);
}

// Each block names its owner anew, and its breaks concern no other question.
class Collector::HistorySink final : public RingSink {
 public:
  HistorySink(Collector& collector, const HistoryCopy& copy, const BreakListener& on_break)
      : collector_(collector), copy_(copy), on_break_(on_break), owners_(copy.slot_count()) {}

  void on_owner(std::uint32_t queue, const RingOwner& owner) override {
    auto& [written, ours] = owners_[queue];
    const bool is_same = owner.tid == written.tid && owner.pid_namespace == written.pid_namespace;
    if (is_same && owner.name == written.name) return;
    const RingOwner former = std::exchange(ours, collector_.pids_.translate(written = owner));
    if (const auto cut = copy_.cut_of(queue); cut && former.tid == 0)
      cuts[ours.tid] = std::max(cuts[ours.tid], *cut);
    if (!is_same && former.tid != 0 && !former.is_nested) on_break_(former.tid);
    collector_.names_.on_thread({ours.pid, ours.tid, owner.name});
  }
  void on_gap(std::uint32_t /*queue*/) override { on_break_(0); }
  bool on_hit(const RawHit& hit) override {
    return collector_.receive(hit, owners_[hit.queue].second);
  }

  HistoryCuts cuts;

 private:
  Collector& collector_;
  const HistoryCopy& copy_;
  const BreakListener& on_break_;
  std::vector<std::pair<RingOwner, RingOwner>> owners_;
};

HistoryCuts Collector::read_history(std::uint64_t since, const BreakListener& on_break) {
  HistoryCopy copy(memory_, reader_.clock(), since);
  HistorySink sink(*this, copy, on_break);
  damaged_history_ += copy.deliver(planner_.sites(), sink);
  return std::move(sink.cuts);
}

std::vector<SiteCost> Collector::take_costs() {
  constexpr std::uint64_t kStubNanoseconds = 10;  // with the caches that it takes from the program
  std::vector<SiteCost> costs;
  for (std::uint32_t index = 0; index <= planner_.sites().size() && index < SDT_MOST_SITES;
       ++index) {
    sdt_cost& cost = memory_.costs()[index];
    if (load_shared(cost.samples) == 0) continue;
    const std::uint64_t hits =
        SDT_HITS_PER_SAMPLE * __atomic_exchange_n(&cost.samples, 0, __ATOMIC_RELAXED);
    const std::uint64_t time =
        SDT_HITS_PER_SAMPLE * __atomic_exchange_n(&cost.nanoseconds, 0, __ATOMIC_RELAXED);
    costs.push_back({index != 0 ? std::optional(SiteId{index - 1}) : std::nullopt, hits,
                     time + hits * kStubNanoseconds});
  }
  return costs;
}

void Collector::finish() {
  // The round under way began before the end; one more has all the rest.
  if (!reader_.is_between_rounds()) reader_.read(SIZE_MAX);
  reader_.read(SIZE_MAX);
  host_.finish(monotonic_now());
  for (const sdt_slot& slot : std::span(memory_.shared().slots, memory_.slots_in_use())) {
    open_calls_ += load_shared(slot.open_calls);
  }
}

void Collector::list_starts(const Host::StartVisitor& visit) {
  const auto with_time = [&](std::span<std::uint64_t> record) {
    record[1] = reader_.clock().stamp_to_nanoseconds(record[1]);
    visit(record);
  };
  for (const sdt_slot& slot : std::span(memory_.shared().slots, memory_.slots_in_use())) {
    namespace_of_record_ = load_shared(slot.pid_namespace);
    store_.for_each_start(load_shared(slot.thread), with_time);
  }
  store_.for_each_matched_start(with_time);
}

void Collector::take_site_counts(QuestionId question, std::vector<Row>& rows) {
  counted_.resize(std::min<std::size_t>(planner_.sites().size(), SDT_COUNTERS));
  std::vector<std::uint64_t> sums(counted_.size());
  for (std::uint32_t slot = 0, used = memory_.slots_in_use(); slot < used; ++slot) {
    for (std::size_t id = 0; id < sums.size(); ++id) {
      sums[id] += load_shared(memory_.counters(slot)[id]);
    }
  }
  for (std::uint32_t id = 0; id < sums.size(); ++id) {
    if (planner_.sites()[SiteId{id}].question != question || sums[id] <= counted_[id]) continue;
    rows.push_back({.site = SiteId{id}, .count = sums[id] - std::exchange(counted_[id], sums[id])});
  }
}

// A thread that was killed or stopped in the middle of a hit is waited for only once.
void Collector::await_hits_at_tables() {
  std::this_thread::sleep_for(kLongestStoreDelay);
  const auto deadline = std::chrono::steady_clock::now() + kLongestPreemption;
  for (std::uint32_t index = 0, used = memory_.slots_in_use(); index < used; ++index) {
    const sdt_slot& slot = memory_.shared().slots[index];
    const std::uint64_t turn = load_shared(slot.turn);
    if (turn % 2 == 0 || std::exchange(stuck_turns_[index], turn) == turn) continue;
    const bool is_ours = load_shared(slot.pid_namespace) == memory_.geometry().pid_namespace;
    const Pid pid{static_cast<pid_t>(load_shared(slot.owner) >> 32)};
    while (load_shared(slot.turn) == turn && !(is_ours && has_ended(pid)) &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
}

std::vector<Row> Collector::take_totals(QuestionId question) {
  const Question& asked = planner_.question(question);
  std::vector<Row> rows = host_.take_totals(question, monotonic_now());
  if (asked.counts_by_site()) take_site_counts(question, rows);
  if (!asked.has_table() && planner_.sites().size() <= SDT_COUNTERS) return rows;
  for (Row& row : store_.take_totals({planner_, question, helpers().name_stack}, question,
                                     [this] { await_hits_at_tables(); })) {
    rows.push_back(std::move(row));
  }
  return rows;
}

Losses Collector::losses(QuestionId question) const {
  Losses losses = store_.losses(question);
  const Question& asked = planner_.question(question);
  if (asked.answer == Question::Answer::events || asked.stack) losses.events += reader_.damaged();
  if (question == QuestionId{}) losses.unended += open_calls_;
  return losses += host_.losses(question);
}

}  // namespace sdt::inprocess
