// The x86-64 code that a patched site jumps to.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/address.h"
#include "source/inprocess/agent/protocol.h"

namespace sdt::inprocess {

using MachineCode = std::vector<std::uint8_t>;

// With the addresses of one process.
struct StubSite {
  sdt_site header{};
  std::span<const hit_step> program;
};

struct Stub {
  std::vector<StubSite> sites;  // at one address, in firing order
  bool keeps_flags = false;
  RuntimeAddr resume{};
};

// `at` must be a multiple of 16, within a jump's reach of `stub.resume`.
MachineCode assemble_stub(const Stub& stub, const sdt_agent_addresses& agent, RuntimeAddr at);

// Five bytes where those reach, else fourteen. It changes no register.
MachineCode assemble_jump(RuntimeAddr from, RuntimeAddr to);

}  // namespace sdt::inprocess
