#include "source/inprocess/libc_hooks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

#include "base/text.h"
#include "elf/dynamic_symbols.h"
#include "source/inprocess/stub.h"

namespace sdt::inprocess {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kSyscall = "\x0f\x05";
constexpr std::size_t kRelaySize = 48;

// A call that may wait, or that makes a thread, stays where it is: an unwinder may meet it. The
// others move, since what comes before them may be a function's entry, where others put uprobes.
struct HookedFunction {
  std::string_view name;
  std::string_view pattern;  // `?` is any byte
};
constexpr std::string_view kSyscallThenCompare = "\x0f\x05\x48\x3d?\xf0\xff\xff";
constexpr std::array<HookedFunction, 7> kHookedFunctions{{
    {"prctl", kSyscallThenCompare},
    {"execve", kSyscallThenCompare},
    {"execveat", kSyscallThenCompare},
    {"fexecve", kSyscallThenCompare},
    {"syscall", "\x4c\x8b\x4c\x24\x08\x0f\x05"},  // mov 8(%rsp), %r9
    {"vfork", "\xb8\x3a\0\0\0\x0f\x05"sv},        // mov $SYS_vfork, %eax
    {"clone", "\xb8\x38\0\0\0\x0f\x05"sv},        // mov $SYS_clone, %eax
}};

constexpr std::size_t kRelayRoom = 512;
static_assert(kHookedFunctions.size() * kRelaySize <= kRelayRoom);

bool is_glibc(const ElfFile& file) {
  const std::string_view name = base_name(file.path());
  return name.starts_with("libc.so.6") || name.starts_with("libc-2.");
}

std::optional<LibcHooks::Place> find_place(const ElfFile& file, const Symbol& function,
                                           std::string_view pattern) {
  const std::string_view code = as_text(file.bytes_from(function.address)).substr(0, function.size);
  const auto* found =
      std::search(code.begin(), code.end(), pattern.begin(), pattern.end(),
                  [](char is, char wanted) { return wanted == '?' || is == wanted; });
  if (found == code.end()) return std::nullopt;
  const std::size_t size = pattern.size() - (pattern.ends_with(kSyscall) ? kSyscall.size() : 0);
  return LibcHooks::Place{function.address + (found - code.begin()), {found, found + size}};
}

LibcHooks::Places find_places(const ElfFile& file) {
  LibcHooks::Places places;
  const std::vector<Symbol> symbols = read_dynamic_symbols(file);
  for (const HookedFunction& hooked : kHookedFunctions) {
    const auto symbol = std::find_if(symbols.begin(), symbols.end(),
                                     [&](const Symbol& each) { return each.name == hooked.name; });
    if (symbol == symbols.end()) continue;
    if (auto place = find_place(file, *symbol, hooked.pattern)) {
      places.found.push_back(std::move(*place));
    } else {
      places.is_complete = false;
    }
  }
  return places;
}

// Leads to the agent with %rcx at the `syscall` instruction, as its libc_calls.S expects.
MachineCode assemble_relay(const LibcHooks::Place& place, RuntimeAddr home, RuntimeAddr at,
                           RuntimeAddr agent) {
  constexpr std::size_t kMovedCallAt = 24;
  const bool moves_call = as_text(place.code).starts_with(kSyscall);
  MachineCode code = moves_call ? MachineCode{} : place.code;
  const auto append = [&code](const auto& bytes) {
    code.insert(code.end(), bytes.begin(), bytes.end());
  };
  const RuntimeAddr after_home = home + place.code.size();
  const RuntimeAddr call = moves_call ? at + kMovedCallAt : after_home;
  const auto distance = static_cast<std::uint32_t>(call - (at + code.size() + 7));
  append(std::array<std::uint8_t, 3>{0x48, 0x8d, 0x0d});  // lea call(%rip), %rcx
  append(std::bit_cast<std::array<std::uint8_t, 4>>(distance));
  append(assemble_jump(at + code.size(), agent));
  if (moves_call) {
    code.resize(kMovedCallAt, 0xcc);
    append(place.code);
    append(assemble_jump(at + code.size(), after_home));
  }
  code.resize(kRelaySize, 0xcc);
  return code;
}

bool is_obeyed(AgentLink& agent, const Orders& orders) {
  const auto results = agent.execute(orders);
  return std::all_of(results.begin(), results.end(), [](auto each) { return each == SDT_DONE; });
}

// The agent's own room is within a jump of libc unless huge libraries lie between the two.
std::optional<RuntimeAddr> room_for_relays(AgentLink& agent, AddressRange libc,
                                           std::uint32_t index) {
  constexpr std::uint64_t kNear = 1 << 30;
  const RuntimeAddr own{agent.report().relay_room};
  if (raw(own) != 0 && std::max(own, libc.start) - std::min(own, libc.start) < kNear) return own;
  const auto page =
      AddressSpace(read_mappings(agent.pid()), UINT64_MAX).find_near(libc, kRelayRoom);
  if (!page) return std::nullopt;
  Orders orders;
  orders.map(*page, index);
  return is_obeyed(agent, orders) ? std::optional(page->start) : std::nullopt;
}

}  // namespace

bool LibcHooks::install(AgentLink& agent, const Module& module, std::uint32_t index) {
  const ElfFile& file = *module.file;
  if (!is_glibc(file)) return true;
  if (std::exchange(file_, file.id()) != file.id()) places_ = find_places(file);
  if (places_.found.empty()) return false;

  const LoadBias bias = agent.new_modules()[index];
  const auto [lowest, highest] =
      std::minmax_element(places_.found.begin(), places_.found.end(),
                          [](const Place& a, const Place& b) { return a.address < b.address; });
  const auto room =
      room_for_relays(agent, {lowest->address + bias, highest->address + bias + kRelaySize}, index);
  if (!room) return false;
  MachineCode relays;
  Orders jumps;
  for (const Place& place : places_.found) {
    const RuntimeAddr home = place.address + bias;
    const RuntimeAddr at = *room + relays.size();
    const MachineCode relay =
        assemble_relay(place, home, at, RuntimeAddr{agent.report().on_system_call});
    relays.insert(relays.end(), relay.begin(), relay.end());
    jumps.write(home, assemble_jump(home, at), place.code);
  }
  Orders writing;
  writing.write(*room, relays);
  return is_obeyed(agent, writing) && is_obeyed(agent, jumps) && places_.is_complete;
}

}  // namespace sdt::inprocess
