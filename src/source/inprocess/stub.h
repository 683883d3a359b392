// The x86-64 code that a patched site jumps to.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/address.h"
#include "site/site.h"
#include "source/inprocess/agent/protocol.h"
#include "source/inprocess/code_change.h"

namespace sdt::inprocess {

// With the addresses of one process. A waypoint has no program, and comes last.
struct StubSite {
  sdt_site header{};
  std::span<const hit_step> program;
  Condition condition = Condition::always;
  bool is_kept = false;  // its records go to the history
};

struct Stub {
  std::vector<StubSite> sites;  // at one address, in firing order
  bool keeps_flags = false;
  bool needs_agent = false;  // even to count
};

// Control enters it at `entry`, and runs on past its end.
struct StubCode {
  MachineCode bytes;
  std::size_t entry = 0;
};

// It can lie at any multiple of 8.
StubCode assemble_stub(const Stub& stub, const sdt_agent_addresses& agent);

// Five bytes where those reach, else fourteen. It changes no register.
MachineCode assemble_jump(RuntimeAddr from, RuntimeAddr to);

}  // namespace sdt::inprocess
