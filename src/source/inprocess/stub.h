// What a patched site jumps to: its sites and their programs, and then code that calls the agent.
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

// The sites of one condition, which the agent takes in one call.
struct Chain {
  Condition condition = Condition::always;
  std::size_t at = 0;
  std::vector<std::uint32_t> counted;  // all its sites, if counting is all that they do
};

// Where a stub has the two addresses that it begins with.
constexpr std::size_t kOnHitAt = 0;
constexpr std::size_t kPlacesAt = 8;

struct StubData {
  MachineCode bytes;
  std::vector<Chain> chains;
};
StubData lay_out_stub(const Stub& stub, const sdt_agent_addresses& agent);

}  // namespace sdt::inprocess
