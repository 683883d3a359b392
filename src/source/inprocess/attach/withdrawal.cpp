#include "source/inprocess/attach/withdrawal.h"

#include <fmt/format.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>

#include <algorithm>
#include <set>
#include <thread>

#include "process/family.h"
#include "process/semaphores.h"
#include "source/inprocess/attach/borrowed_thread.h"
#include "source/inprocess/attach/journal.h"
#include "source/inprocess/attach/refusals.h"
#include "source/inprocess/attach/restoration.h"

namespace sdt::inprocess {
namespace {

constexpr int kLooksForThreads = 6;

bool is_of_injection(const Mapping& mapping, const std::string& run) {
  return mapping.path.starts_with(fmt::format("/memfd:{}{}", kInjectionName, run));
}

bool is_live_bulletin(const ProcessMemory& memory, const Mapping& mapping) {
  std::uint32_t lease = 0;
  return mapping.path.starts_with("/memfd:sdt-bulletin") &&
         memory.try_read(mapping.start, writable_memory_of(lease)) &&
         (lease & SDT_LEASE_HOLDER) != 0;
}

// One injection in one stopped process.
class Withdrawal {
 public:
  Withdrawal(StoppedProcess& process, const Mapping& first, Journal journal)
      : process_(process),
        journal_(std::move(journal)),
        block_{first.start, first.start + journal_.header.block_size} {
    reach_.add(block_);
    for (const Mapping& mapping : process.mappings()) {
      if (mapping.file != first.file || reach_.overlaps({mapping.start, mapping.end})) continue;
      stubs_.push_back({mapping.start, mapping.end});
    }
    for (const AddressRange& range : stubs_) reach_.add(range);
    for (const Order& order : journal_.orders) {
      const Mapping* now =
          order.kind == SDT_ORDER_MAP ? process.mapping_at(order.change.address) : nullptr;
      if (now != nullptr && now->executable && now->file.inode == 0)
        reach_.add({order.change.address, order.change.address + order.size});
    }
  }

  [[nodiscard]] bool is_live() const {
    return std::any_of(process_.mappings().begin(), process_.mappings().end(),
                       [&](const Mapping& each) {
                         return each.start - block_.start < block_.size() &&
                                is_live_bulletin(process_.memory(), each);
                       });
  }

  [[nodiscard]] bool contains(RuntimeAddr address) const {
    return reach_.overlaps({address, address + 1});
  }

  void restore() {
    Restoration restoration(process_);
    std::set<RuntimeAddr> restored;
    for (auto order = journal_.orders.rbegin(); order != journal_.orders.rend(); ++order) {
      if (order->is_patch() && restoration.add(order->change))
        restored.insert(order->change.address);
    }
    for (const Order& order : journal_.orders) {
      if (order.kind == SDT_ORDER_RAISE && restored.contains(order.guard))
        set_semaphore_bit(process_.memory(), order.change.address, SemaphoreBit::agent, false);
    }
    restoration.apply();
    is_needed_ = restoration.has_met_breakpoint();
  }

  // False while a thread is inside.
  bool unmap() {
    const std::vector<RuntimeAddr> positions = process_.positions();
    if (std::any_of(positions.begin(), positions.end(),
                    [this](auto each) { return contains(each); }))
      return false;
    // A filter that has come since might kill for these calls.
    if (is_needed_ || count_filters(process_.pid()) != journal_.header.filters) return true;
    BorrowedThread thread(process_);
    const Mapping* agent = process_.mapping_at(journal_.header.stop);
    if (agent != nullptr && agent->executable) thread.call(journal_.header.stop, {});
    stubs_.push_back(block_);
    for (const AddressRange& range : stubs_)
      thread.system_call(SYS_munmap, {raw(range.start), range.size()});
    return true;
  }

  [[nodiscard]] bool is_needed() const { return is_needed_; }

 private:
  StoppedProcess& process_;
  Journal journal_;
  AddressRange block_;
  std::vector<AddressRange> stubs_;
  RangeSet reach_;  // all its code
  bool is_needed_ = false;
};

// False while a thread is inside one of them.
bool withdraw_from(StoppedProcess& process, const std::string& run) {
  std::vector<Withdrawal> found;
  for (const Mapping& mapping : process.mappings()) {
    if (!is_of_injection(mapping, run) || mapping.offset != FileOffset{}) continue;
    auto journal = read_journal(process.memory(), mapping.start);
    if (journal && found.emplace_back(process, mapping, std::move(*journal)).is_live())
      found.pop_back();
  }
  for (Withdrawal& each : found) each.restore();
  end_earlier_loan(process, [&](RuntimeAddr position) {
    const Mapping* mapping = process.mapping_at(position);
    return mapping != nullptr && is_of_injection(*mapping, "");
  });
  bool is_done = true;
  for (Withdrawal& each : found) is_done &= each.unmap();
  if (std::any_of(found.begin(), found.end(), std::mem_fn(&Withdrawal::is_needed))) {
    throw Error({fmt::format("pid {}", raw(process.pid())),
                 "another tracer's breakpoint lies on a patch",
                 "end that tracer; the next attach then restores the code"});
  }
  return is_done;
}

std::vector<Mapping> mappings_if_any(Pid pid) {
  return parse_mappings(try_read_file(live_proc_path(pid, "maps")).value_or(""));
}

}  // namespace

bool has_live_agent(const ProcessMemory& memory, const std::vector<Mapping>& mappings) {
  return std::any_of(mappings.begin(), mappings.end(),
                     [&](const Mapping& each) { return is_live_bulletin(memory, each); });
}

bool has_injection(const std::vector<Mapping>& mappings, const std::string& run) {
  return std::any_of(mappings.begin(), mappings.end(), [&](const Mapping& each) {
    return each.file.inode != 0 && is_of_injection(each, run);
  });
}

// Where the kernel will not compare them, a parent that cannot be woken may be in vfork.
bool shares_parents_memory(Pid pid) {
  const Pid parent = parent_of(pid);
  const long order = ::syscall(SYS_kcmp, raw(pid), raw(parent), KCMP_VM, 0, 0);
  if (order >= 0 || parent == Pid{}) return order == 0;
  const std::vector<Pid> threads = threads_of(parent);
  return std::any_of(threads.begin(), threads.end(),
                     [](Pid tid) { return status_field(tid, "State").starts_with('D'); });
}

void withdraw(Pid pid, const std::string& run) {
  bool is_done = false;
  for (int look = 0; !is_done && look < kLooksForThreads; ++look) {
    if (look > 0) std::this_thread::sleep_for(std::chrono::microseconds(500 << look));
    with_patience(pid, [&] {
      if (shares_parents_memory(pid)) throw NotNow{"it runs in its parent's memory"};
      StoppedProcess::hold(pid,
                           [&](StoppedProcess& process) { is_done = withdraw_from(process, run); });
    });
  }
}

// A process may fork until it is restored, so the last round must find nobody new.
std::vector<std::string> withdraw_everywhere(const std::string& run) {
  std::vector<std::string> failures;
  std::set<Pid> done;
  for (std::size_t before = SIZE_MAX; std::exchange(before, done.size()) != done.size();) {
    for (const Pid pid : all_processes()) {
      if (done.contains(pid) || !has_injection(mappings_if_any(pid), run)) continue;
      done.insert(pid);
      try {
        withdraw(pid, run);
      } catch (const Error& error) {
        if (has_injection(mappings_if_any(pid), run)) failures.emplace_back(error.what());
      }
    }
  }
  return failures;
}

}  // namespace sdt::inprocess
