// Stopping a command's processes at the moments when they need probes.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <unordered_set>

#include "base/address.h"
#include "base/unique_fd.h"
#include "process/pid.h"

namespace sdt::kernel {

// A thread that is the ptracer of a command and all that it starts. Their parents see nothing of a
// ptrace stop, and when the thread ends, by SIGKILL too, the kernel lets them all go on. Signals
// are passed on at once, whatever the main thread is busy with.
class Supervisor {
 public:
  struct Stop {
    enum class Reason : std::uint8_t { born, execed, at_gate, trapped };
    Reason reason = Reason::born;
    Pid pid{};
    RuntimeAddr breakpoint{};  // trapped: one that the kernel does not know
  };
  // `retry`: the breakpoint is gone, so the thread runs what is there in its place.
  enum class Next : std::uint8_t { go_on, let_go, retry };

  explicit Supervisor(Pid command);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  // False where ptrace is forbidden, or someone else traces the command.
  [[nodiscard]] bool has_seized() const { return has_seized_; }
  // The BPF map of the threads that a gate has signalled. To be given before the command runs.
  void set_signalled_map(int map);

  // Readable while a process waits for serve().
  [[nodiscard]] int fd() const { return waiting_.get(); }
  void serve(const std::function<Next(const Stop&)>& handle);

 private:
  void run();
  void resume(pid_t thread, int status);
  void resume_from_signal(pid_t thread, int signal);
  bool undo_trap(pid_t thread);
  Next ask(const Stop& stop);

  Pid command_;
  UniqueFd waiting_;
  sem_t turn_{};  // first the thread's word that it has tried to seize, then each answer to it
  pthread_t thread_{};
  bool has_seized_ = false;
  void (*former_suspend_handler_)(int) = nullptr;
  std::atomic<int> signalled_map_ = -1;
  std::mutex stop_mutex_;
  Stop stop_;
  Next next_ = Next::go_on;
  std::unordered_set<pid_t> threads_;
};

}  // namespace sdt::kernel
