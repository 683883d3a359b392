#include "source/inprocess/thread_names.h"

#include "base/clock.h"
#include "base/files.h"

namespace sdt::inprocess {
namespace {

constexpr std::size_t kMostNamedProcesses = 65536;
constexpr std::uint64_t kLeastTimeBetweenLooks = 100'000'000;

// Empty once it has ended.
std::string name_now(std::uint32_t pid, std::uint32_t tid) {
  const std::string path =
      proc_path(static_cast<Pid>(pid), "task/" + std::to_string(tid) + "/comm");
  std::string name = try_read_file(path).value_or("");
  if (!name.empty()) name.pop_back();
  return name;
}

}  // namespace

void ThreadNames::on_process(Pid pid) {
  if (!is_wanted_) return;
  if (processes_.size() == kMostNamedProcesses) processes_.clear();
  processes_[raw(pid)] = name_now(raw(pid), raw(pid));
}

void ThreadNames::on_thread(ThreadName thread) {
  if (!is_wanted_) return;
  thread.process_name = thread.pid == thread.tid ? thread.name : name_now(thread.pid, thread.pid);
  if (const auto known = processes_.find(thread.pid);
      thread.process_name.empty() && known != processes_.end()) {
    thread.process_name = known->second;
  }
  sink_.on_thread_name(living_[thread.tid] = thread);
}

// It takes at most a hundredth of the time.
void ThreadNames::look() {
  const std::uint64_t began = living_.empty() ? 0 : monotonic_now();
  if (began <= next_look_) return;
  for (auto each = living_.begin(); each != living_.end();) {
    ThreadName& thread = each->second;
    const std::string name = name_now(thread.pid, thread.tid);
    if (!name.empty() && name != thread.name) {
      if (thread.pid == thread.tid) thread.process_name = name;
      thread.name = name;
      sink_.on_thread_name(thread);
    }
    each = name.empty() ? living_.erase(each) : std::next(each);
  }
  next_look_ = began + std::max(kLeastTimeBetweenLooks, 100 * (monotonic_now() - began));
}

}  // namespace sdt::inprocess
