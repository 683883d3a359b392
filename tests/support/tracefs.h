#pragma once

#include <string>
#include <vector>

namespace sdt::test {

// Moves the test, and what it starts from now on, into a mount namespace of its own, with tracefs
// at /sys/kernel/tracing and debugfs where perf and bpftrace look for it. Needs root.
// The events inside are still the whole machine's: give them names of the test's own.
std::string mount_private_tracefs();

// A trace buffer of the test's own, so that it reads nobody else's events. Needs root.
class TraceInstance {
 public:
  TraceInstance();
  TraceInstance(const TraceInstance&) = delete;
  TraceInstance& operator=(const TraceInstance&) = delete;
  ~TraceInstance();

  // `events` is "GROUP" or "GROUP/EVENT".
  void set_enabled(const std::string& events, bool is_enabled) const;
  // Those since the last call, such as `add user=1001 item="tea"`.
  [[nodiscard]] std::vector<std::string> take() const;

 private:
  std::string path_;
};

// Writes to a file of tracefs without truncating it. False if the kernel refuses.
bool append_to(const std::string& path, const std::string& text);

}  // namespace sdt::test
