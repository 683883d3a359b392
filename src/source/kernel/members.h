// The kernel's table of the processes whose hits count. It adds their children by itself.
#pragma once

#include <vector>

#include "process/pid.h"
#include "source/kernel/program.h"

namespace sdt::kernel {

class Members {
 public:
  explicit Members(const Program& program) : program_(program), map_(program.map("members")) {}

  // The target itself, which the BPF program knows without a lookup.
  // A command is our own launcher at first, whose hits do not count.
  void set_root(Pid pid, bool is_launcher);
  // For every member. Without a supervisor, the BPF program has ended the launch by itself.
  void on_exec(Pid pid);

  void set(Pid pid, bpf::membership membership);
  // False if it is a member already.
  bool add_as_wide(Pid pid) const;
  [[nodiscard]] std::vector<Pid> live() const;  // in ascending order

 private:
  const Program& program_;
  int map_;
  Pid root_{};
  bpf::membership of_root_ = bpf::MEMBER_WIDE;
  bool is_launching_ = false;
};

}  // namespace sdt::kernel
