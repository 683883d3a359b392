// All threads of a process, held by ptrace for as short a time as can be.
//
// If we die meanwhile, the kernel lets them go on with the registers that they then have. So each
// change that is made here must by itself leave a thread able to run.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "host_thread.h"
#include "process/mappings.h"
#include "process/memory.h"

namespace sdt {
class Command;
}

namespace sdt::inprocess {

// The process is in no state to be changed just now, and has not been.
struct NotNow {
  std::string why;
};

struct StoppedThread {
  Pid tid{};
  Registers registers{};

  // False if it has gone.
  bool load_registers();
  void store_registers() const;
};

long ask_ptrace(int request, Pid tid, std::uintptr_t data = 0);

// What a thread that was let run has come to.
enum class Halt : std::uint8_t { stopped, at_system_call, execed, trapped, gone };
// Signals pass as they would untraced, and `request` is what the thread then goes on by. Throws
// NotNow if that takes too long.
Halt await_halt(Pid tid, int request, int milliseconds);

class StoppedProcess {
 public:
  using Work = std::function<void(StoppedProcess&)>;
  // These throw an Error or NotNow, and let the threads go in any case.
  static void hold(Pid pid, const Work& work);
  // Releases the command, and holds it where its loader is done and its own code begins.
  static void hold_at_entry(Command& command, const Work& work);

  [[nodiscard]] Pid pid() const { return pid_; }
  [[nodiscard]] const ProcessMemory& memory() const { return memory_; }
  [[nodiscard]] const std::vector<Mapping>& mappings() const { return mappings_; }
  [[nodiscard]] const Mapping* mapping_at(RuntimeAddr address) const;
  std::vector<StoppedThread>& threads() { return threads_; }

  // Where the threads stand, and where their signal handlers will return to.
  [[nodiscard]] std::vector<RuntimeAddr> positions();
  void move_positions(const std::function<RuntimeAddr(RuntimeAddr)>& destination);

 private:
  StoppedProcess(Pid pid, std::vector<StoppedThread> threads);
  void find_signal_frames(RuntimeAddr stack, int depth);

  Pid pid_;
  std::vector<StoppedThread> threads_;
  ProcessMemory memory_;
  std::vector<Mapping> mappings_;
  std::vector<RuntimeAddr> saved_positions_;  // where signal frames have them
};

// Tries `work` again for as long as it throws NotNow, and makes an Error of the last.
void with_patience(Pid pid, const std::function<void()>& work);

}  // namespace sdt::inprocess
