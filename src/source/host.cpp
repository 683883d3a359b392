#include "source/host.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "hit/host.h"
#include "hit/native/context.h"
#include "query/limits.h"
#include "source/store_reader.h"
#include "stack/packed_stack.h"

namespace sdt {
namespace {

constexpr std::uint64_t kLargestHeap = std::uint64_t{1} << 30;
constexpr std::uint64_t kSmallestHeap = 8 << 20;
constexpr std::uint32_t kMostStartBytes = 512 << 10;

// It takes memory only as it is touched, and less address space under a limit on that.
class StoreMemory {
 public:
  explicit StoreMemory(std::size_t questions) {
    for (std::uint64_t heap = kLargestHeap; heap >= kSmallestHeap; heap /= 4) {
      shape = store_shape(questions, heap);
      void* mapped = ::mmap(nullptr, shape.heap_end, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      if (mapped == MAP_FAILED) continue;
      data = static_cast<std::uint8_t*>(mapped);
      return;
    }
    throw std::bad_alloc();
  }
  StoreMemory(const StoreMemory&) = delete;
  StoreMemory& operator=(const StoreMemory&) = delete;
  ~StoreMemory() { ::munmap(data, shape.heap_end); }

  hit_store_shape shape{};
  std::uint8_t* data = nullptr;
};

}  // namespace

class Host::Machine {
 public:
  explicit Machine(const Planner& planner)
      : memory_(planner.questions().size()), reader(store_, memory_.data, memory_.shape) {
    const std::uint32_t in_a_start = kMostStartBytes / planner.options().string_size;
    const hit_limits limits =
        make_limits(planner, {HIT_MAX_VALUES, std::min<std::uint32_t>(HIT_MAX_VALUES, in_a_start)},
                    kMaxPackedStackBytes);
    area_.resize(limits.area_size + HIT_AREA_SLACK);
    host_ = {limits, memory_.shape, &store_, memory_.data, area_.data(), planner.tests().data(),
             0,      reserve,       this};
    ::getentropy(&host_.hash_seed, sizeof host_.hash_seed);
  }

  void run(const HitProgram& program, hit_on_host hit) {
    if ((program.first().flags & HIT_HAS_SCOPES) != 0) hit.thread_ref = &thread_ref(hit.thread);
    emitted_words = 0;
    hit_host_run(&host_, program.steps.data(), &hit);
  }

  // One thread at a time, so that what it emits stays small.
  void forget_starts(std::uint32_t tid, const std::function<void()>& after_each) {
    const auto forget = [&](auto thread) {
      emitted_words = 0;
      hit_host_forget_starts(&host_, &thread->second);
      unused_refs_.push_back(thread->second);
      threads_.erase(thread);
      latest_ = nullptr;
      after_each();
    };
    if (const auto found = threads_.find(tid); found != threads_.end()) forget(found);
    while (tid == 0 && !threads_.empty()) forget(threads_.begin());
  }

 private:
  hit_ref& thread_ref(std::uint32_t tid) {
    if (latest_ != nullptr && latest_->first == tid) return latest_->second;
    const auto [thread, is_new] = threads_.try_emplace(tid);
    if (is_new && !unused_refs_.empty()) {
      thread->second = unused_refs_.back();
      unused_refs_.pop_back();
    }
    latest_ = &*thread;
    return thread->second;
  }

  static void* reserve(void* listener, std::uint32_t size) noexcept {
    auto& self = *static_cast<Machine*>(listener);
    const std::size_t end = self.emitted_words + size / 8;
    try {
      if (end > self.emitted.size()) self.emitted.resize(2 * end);
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
    return &self.emitted[std::exchange(self.emitted_words, end)];
  }

  hit_store store_{};
  StoreMemory memory_;
  std::vector<std::uint8_t> area_;
  hit_host host_{};
  std::unordered_map<std::uint32_t, hit_ref> threads_;
  std::pair<const std::uint32_t, hit_ref>* latest_ = nullptr;
  std::vector<hit_ref> unused_refs_;

 public:
  StoreReader reader;
  // The records of the latest call.
  std::vector<std::uint64_t> emitted;
  std::size_t emitted_words = 0;
};

hit_input make_input(const Value& value, Type type) {
  return {value.bits, value.text.data(), static_cast<std::uint32_t>(value.text.size()),
          value.state == Value::State::absent ? std::uint8_t{HIT_ABSENT}
                                              : hit_tag(hit_state_for(value.state), kind_of(type))};
}

Host::Host(const Planner& planner, EventSink& sink, DecodingHelpers helpers)
    : planner_(planner),
      sink_(sink),
      decoder_(planner.sites(), std::move(helpers)),
      abandoned_(planner.questions().size()) {}

Host::~Host() = default;

Host::Machine& Host::machine() {
  if (!machine_) machine_ = std::make_unique<Machine>(planner_);
  return *machine_;
}

bool Host::receive(RecordWords record, const Origin& origin) {
  const Event* event = decoder_.decode(record, origin);
  if (event == nullptr) return false;
  if (hit_high(record[0]) == HIT_RECORD_UNJUDGED) {
    judge(*event);
    return true;
  }
  if (planner_.question(event->plan->question).answer != Question::Answer::events) return false;
  sink_.on_event(*event);
  return true;
}

void Host::abandon(std::span<std::uint64_t> record, std::uint64_t time) {
  const std::uint32_t site = hit_low(record[0]);
  if (site >= planner_.sites().size()) return;
  const SitePlan& plan = planner_.sites()[SiteId{site}];
  if (plan.role != Role::start) return;
  if ((plan.program->last().flags & HIT_COUNTS_LOOSE_ENDS) != 0) ++abandoned_[raw(plan.question)];
  if ((plan.program->last().flags & HIT_REPORTS_UNENDED) == 0) return;
  record[0] = (record[0] >> 32 << 32) | hit_pack(HIT_RECORD_UNENDED, site);
  receive(record, {time});
}

void Host::judge(const Event& event) {
  const SitePlan& first = decoder_.first_site();
  const HitProgram& program = *event.plan->program;
  std::array<hit_input, HIT_MAX_VALUES> inputs{};
  for (std::size_t slot = 0; slot < program.terms.size(); ++slot) {
    const ValueInfo* info = term_info(first, *event.plan, slot);
    if (slot == program.stack) {
      pack_stack(*event.stack, packed_stack_);
      inputs[slot] = make_input({.text = packed_stack_}, {Kind::string});
    } else if (info != nullptr) {
      inputs[slot] = make_input(term_value(event, slot), info->type);
    }
  }
  const bool is_pair = planner_.question(first.question).pairs;
  machine().run(planner_.judge(first.question), {.site = raw(event.plan->id),
                                                 .start_site = is_pair ? raw(first.id) : 0,
                                                 .inputs = inputs.data()});
  if (machine_->emitted_words > 0) sink_.on_event(event);
}

void Host::run(const SitePlan& plan, const Origin& origin, const hit_input* inputs) {
  machine().run(
      *plan.program,
      {.site = raw(plan.id), .time = origin.time, .thread = origin.thread(), .inputs = inputs});
  if (machine_->emitted_words > 0) receive_emitted(origin);
}

void Host::receive_emitted(const Origin& origin) {
  for (RecordWords rest(machine_->emitted.data(), machine_->emitted_words); !rest.empty();) {
    const RecordWords record = rest.first(hit_low(rest[0] >> 32) / 8);
    const Event* event = decoder_.decode(record, {record[1], origin.pid, origin.tid});
    if (event != nullptr) sink_.on_event(*event);
    rest = rest.subspan(record.size());
  }
}

void Host::forget_starts(std::uint32_t tid) {
  if (!machine_) return;
  machine_->forget_starts(tid, [this] { receive_emitted({}); });
  if (tid != 0 || !planner_.any(&Question::is_matched)) return;
  machine_->reader.take_matched_starts(
      [this](std::span<std::uint64_t> record) { abandon(record, record[1]); });
}

std::vector<Row> Host::take_totals(QuestionId question) {
  return machine_ ? machine_->reader.take_totals(planner_, question, [] {}) : std::vector<Row>{};
}

Losses Host::losses(QuestionId question) const {
  Losses losses = machine_ ? machine_->reader.losses(question) : Losses{};
  losses.unended += abandoned_[raw(question)];
  return losses;
}

}  // namespace sdt
