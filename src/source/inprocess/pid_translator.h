// Agents know their threads by the numbers of their own pid namespace; reports use ours.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "process/pid.h"
#include "source/inprocess/ring_reader.h"

namespace sdt::inprocess {

// Its inode; 0 if that is not known.
std::uint64_t own_pid_namespace();

class PidTranslator {
 public:
  PidTranslator();

  // Notes a live process's numbers, for the case that it has ended before its hits are read.
  void remember(Pid pid);
  // Warns, once, of a thread that can no longer be found; that one keeps its own numbers.
  RingOwner translate(RingOwner owner);

 private:
  using InnerPid = std::pair<std::uint64_t, std::uint32_t>;  // namespace, and the pid in it

  bool find_thread(Pid pid, RingOwner& owner) const;

  std::uint64_t our_namespace_;
  std::map<InnerPid, Pid> known_;
  bool has_warned_ = false;
};

}  // namespace sdt::inprocess
