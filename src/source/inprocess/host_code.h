// The machine code of the in-process engine. arch/HOST/inprocess defines all of this.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "code/program.h"
#include "elf/symbols.h"
#include "process/modules.h"
#include "source/inprocess/process_link.h"
#include "source/inprocess/stub_area.h"

namespace sdt::inprocess {

// It can lie at any multiple of 8.
StubCode assemble_stub(const Stub& stub, const sdt_agent_addresses& agent);

// Past HOST_JUMP_REACH it is longer, and may change a register that any call may change.
MachineCode assemble_jump(RuntimeAddr from, RuntimeAddr to);
// If `code`, which lies at `at`, starts with a jump within that reach.
std::optional<RuntimeAddr> jump_target(Bytes code, RuntimeAddr at);

// ---- Leading control from points to their stubs.

// One change to the program, which is written whole or not at all.
struct Diversion {
  std::vector<LinkAddr> reached;  // its points, among other addresses
  AddressRange reach;             // all of which its stubs must be near
  std::function<CodeChange(StubArea&)> assemble;
};

struct Diversions {
  std::vector<Diversion> all;                // in the order of their writing
  std::map<LinkAddr, const char*> failures;  // of points that are in none, where more can be said
};

struct WantedPoints {
  std::set<LinkAddr> all;
  std::set<LinkAddr> markers;
};

// What is known of one file's code, for all the processes that load it.
class PatchableCode {
 public:
  static std::unique_ptr<PatchableCode> of(const Module& module);
  virtual ~PatchableCode() = default;

  // Whether it is a marker of ours with room for a jump behind it, which no other tracer probes.
  [[nodiscard]] virtual bool has_wide_nop(LinkAddr /*marker*/) const { return false; }
  // Why a stub would harm the program at this site, as far as the code around it shows.
  [[nodiscard]] virtual std::optional<std::string> stack_problem(const Site& site) const = 0;
  // `module` is the file's place among the link's new modules.
  [[nodiscard]] virtual Diversions divert(const WantedPoints& wanted, ProcessLink& link,
                                          std::uint32_t module) const = 0;
};

// ---- Hooks in the loader and in libc.

// Where a jump can take the place of the return of the empty function in `code`.
std::optional<std::size_t> place_of_return(Bytes code, LinkAddr function);

// Instructions, long enough for a jump, that start with a system call or are followed by one.
struct HookPlace {
  LinkAddr address{};
  MachineCode code;
};
// A call that may wait, or that makes a thread, stays where it is: an unwinder may meet it. The
// others move, since what comes before them may be a function's entry, where others put uprobes.
std::optional<HookPlace> find_hook_place(const ElfFile& glibc, const Symbol& function,
                                         bool must_stay);
// In any other C library, which may have no symbols.
std::vector<HookPlace> scan_for_hook_places(const Program& program);

// Leads from a place to the agent's on_system_call, and back.
struct Relay {
  MachineCode code;  // of one size for all places
  CodeChange jump;
};
Relay assemble_relay(const HookPlace& place, RuntimeAddr home, RuntimeAddr at, RuntimeAddr agent);

}  // namespace sdt::inprocess
