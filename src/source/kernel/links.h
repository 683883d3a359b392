// Attaching a BPF program to places in a file, and letting go again.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "base/address.h"
#include "base/unique_fd.h"

namespace sdt::kernel {

struct Probe {
  FileOffset offset{};
  FileOffset counter{};  // of the semaphore that the kernel is to raise; 0 for none
  std::uint64_t cookie = 0;
};

// Probes stay armed for as long as their links are open, and no longer: SIGKILL closes them too.
using Links = std::vector<UniqueFd>;

// For both, `pid` 0 means every process. They give an empty descriptor, and set errno, on failure.
UniqueFd link_all(int program, const std::string& path, std::span<const Probe> probes, pid_t pid);
UniqueFd link_one(int program, std::uint32_t uprobe_pmu, const std::string& path,
                  const Probe& probe, pid_t pid);

// Lets the kernel close the links a moment later, so that we need not wait for it. Gives them back
// where it cannot.
[[nodiscard]] Links leave_to_kernel(Links links);

// Closing a link waits for the kernel's grace periods, some 100 ms, which threads can share.
class LinkCloser {
 public:
  LinkCloser() = default;
  LinkCloser(const LinkCloser&) = delete;
  LinkCloser& operator=(const LinkCloser&) = delete;
  ~LinkCloser() { wait(); }

  // Returns at once, unless very many are being closed already.
  void close(Links links);
  void wait();
  // has_closed() is true of it once all that has been handed over by now is closed.
  [[nodiscard]] std::uint64_t mark() const { return started_; }
  [[nodiscard]] bool has_closed(std::uint64_t mark) const;

 private:
  struct Job {
    std::uint64_t number = 0;
    Links links;
    std::atomic<bool> is_done = false;
    std::thread thread;
  };

  void start(Links links);

  std::list<Job> jobs_;
  std::uint64_t started_ = 0;
};

}  // namespace sdt::kernel
