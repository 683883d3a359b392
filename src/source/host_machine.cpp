#include "source/host_machine.h"

#include <sys/mman.h>
#include <unistd.h>

#include "hit/native/context.h"
#include "query/limits.h"
#include "stack/packed_stack.h"

namespace sdt {
namespace {

constexpr std::uint64_t kLargestHeap = std::uint64_t{1} << 30;
constexpr std::uint64_t kSmallestHeap = 8 << 20;
constexpr std::uint32_t kMostStartBytes = 512 << 10;

hit_limits limits_on_host(const Planner& planner) {
  const std::uint32_t in_a_start = kMostStartBytes / planner.options().string_size;
  return make_limits(planner, {HIT_MAX_VALUES, std::min<std::uint32_t>(HIT_MAX_VALUES, in_a_start)},
                     kMaxPackedStackBytes);
}

}  // namespace

HostMachine::HostMachine(const Planner& planner)
    : area_(limits_on_host(planner).area_size + HIT_AREA_SLACK),
      memory_(map_store(planner.questions().size())),
      reader_(store_, memory_, shape_),
      host_{.limits = limits_on_host(planner),
            .shape = shape_,
            .store = &store_,
            .memory = memory_,
            .area = area_.data(),
            .tests = planner.tests().data(),
            .reserve = reserve,
            .find_goroutine = find_goroutine,
            .listener = this} {
  ::getentropy(&host_.hash_seed, sizeof host_.hash_seed);
}

HostMachine::~HostMachine() { ::munmap(memory_, shape_.heap_end); }

// It takes memory only as it is touched, and less address space under a limit on that.
std::uint8_t* HostMachine::map_store(std::size_t questions) {
  for (std::uint64_t heap = kLargestHeap; heap >= kSmallestHeap; heap /= 4) {
    shape_ = store_shape(questions, heap);
    void* mapped = ::mmap(nullptr, shape_.heap_end, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped != MAP_FAILED) return static_cast<std::uint8_t*>(mapped);
  }
  throw std::bad_alloc();
}

void HostMachine::run(const HitProgram& program, hit_on_host hit) {
  if ((program.first().flags & HIT_HAS_SCOPES) != 0) hit.thread_ref = &thread_ref(hit.thread);
  emitted_words_ = 0;
  hit_host_run(&host_, program.steps.data(), &hit);
}

void HostMachine::forget_starts(std::uint32_t tid, const std::function<void()>& after_each) {
  const auto forget = [&](auto& owners, auto owner) {
    emitted_words_ = 0;
    hit_host_forget_starts(&host_, &owner->second);
    unused_refs_.push_back(owner->second);
    owners.erase(owner);
    latest_ = nullptr;
    after_each();
  };
  if (const auto found = threads_.find(tid); found != threads_.end()) forget(threads_, found);
  while (tid == 0 && !threads_.empty()) forget(threads_, threads_.begin());
  while (tid == 0 && !goroutines_.empty()) forget(goroutines_, goroutines_.begin());
}

void HostMachine::for_each_start(const StoreReader::Visitor& visit) const {
  for (const auto& [tid, ref] : threads_) reader_.for_each_start(ref, visit);
  for (const auto& [id, ref] : goroutines_) reader_.for_each_start(ref, visit);
  reader_.for_each_matched_start(visit);
}

hit_ref& HostMachine::thread_ref(std::uint32_t tid) {
  if (latest_ != nullptr && latest_->first == tid) return latest_->second;
  const auto [thread, is_new] = threads_.try_emplace(tid);
  if (is_new && !unused_refs_.empty()) {
    thread->second = unused_refs_.back();
    unused_refs_.pop_back();
  }
  latest_ = &*thread;
  return thread->second;
}

hit_ref* HostMachine::find_goroutine(void* listener, std::uint32_t pid, std::uint64_t id) noexcept {
  auto& self = *static_cast<HostMachine*>(listener);
  try {
    hit_ref& ref = self.goroutines_[{pid, id}];
    if (ref != 0 || self.unused_refs_.empty()) return &ref;
    ref = self.unused_refs_.back();
    self.unused_refs_.pop_back();
    return &ref;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void* HostMachine::reserve(void* listener, std::uint32_t size) noexcept {
  auto& self = *static_cast<HostMachine*>(listener);
  const std::size_t end = self.emitted_words_ + size / 8;
  try {
    if (end > self.emitted_.size()) self.emitted_.resize(2 * end);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  return &self.emitted_[std::exchange(self.emitted_words_, end)];
}

}  // namespace sdt
