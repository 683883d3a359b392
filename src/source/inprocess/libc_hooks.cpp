#include "source/inprocess/libc_hooks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

#include "base/text.h"
#include "catalog/analysis.h"
#include "elf/dynamic_symbols.h"
#include "process/command_modules.h"
#include "source/inprocess/stub.h"

namespace sdt::inprocess {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kSyscall = "\x0f\x05";
constexpr std::size_t kRelaySize = 48;
constexpr std::size_t kMovedCallAt = 24;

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

// musl, or a static program, which may have no symbols.
bool is_other_libc(const Module& module) {
  const std::string_view name = base_name(module.file->path());
  return module.is_executable ? loader_path(*module.file).empty()
                              : name.starts_with("ld-musl") || name == "libc.so";
}

// Each `mov $NUMBER, %eax` right before a `syscall`, and glibc's syscall().
LibcHooks::Places scan_for_places(const Module& module) {
  constexpr std::uint32_t kNumbers[] = {56, 58, 59, 157, 317, 322};  // see agent/libc_calls.S
  const auto analysis = Analysis::of(module);
  LibcHooks::Places places;
  for (const Function& function : analysis->program().functions().all()) {
    const Bytes code = analysis->program().code(function);
    for (std::size_t at = 5; (at = as_text(code).find(kSyscall, at)) != std::string_view::npos;
         ++at) {
      const Bytes before = code.subspan(at - 5, 5);
      const auto number = ByteReader(before.subspan(1)).number(4);
      const bool is_wanted =
          as_text(before) == "\x4c\x8b\x4c\x24\x08" ||
          (before[0] == 0xb8 && std::count(std::begin(kNumbers), std::end(kNumbers), number) != 0);
      if (is_wanted && analysis->program().starts_instruction(function.start + (at - 5)))
        places.found.push_back({function.start + (at - 5), {before.begin(), before.end()}});
    }
  }
  return places;
}

// Leads to the agent with %rcx at the `syscall` instruction, as its libc_calls.S expects.
MachineCode assemble_relay(const LibcHooks::Place& place, RuntimeAddr home, RuntimeAddr at,
                           RuntimeAddr agent) {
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

// The agent's own room is within a jump of libc unless huge libraries lie between the two.
std::optional<RuntimeAddr> room_for_relays(ProcessLink& link, AddressRange libc, std::size_t size,
                                           std::uint32_t index) {
  constexpr std::uint64_t kNear = 1 << 30;
  const RuntimeAddr own{link.report().relay_room};
  const bool is_near = std::max(own, libc.start) - std::min(own, libc.start) < kNear;
  return raw(own) != 0 && is_near && size <= kRelayRoom ? own : link.map_near(libc, size, index);
}

}  // namespace

bool LibcHooks::install(ProcessLink& link, const Module& module, std::uint32_t index) {
  const ElfFile& file = *module.file;
  if (!is_glibc(file) && !(link.is_injected() && is_other_libc(module))) return true;
  if (std::exchange(file_, file.id()) != file.id())
    places_ = is_glibc(file) ? find_places(file) : scan_for_places(module);
  if (places_.found.empty()) return !is_glibc(file);

  const LoadBias bias = link.new_modules()[index];
  const auto [lowest, highest] =
      std::minmax_element(places_.found.begin(), places_.found.end(),
                          [](const Place& a, const Place& b) { return a.address < b.address; });
  const auto room =
      room_for_relays(link, {lowest->address + bias, highest->address + bias + kRelaySize},
                      places_.found.size() * kRelaySize, index);
  if (!room) return false;
  MachineCode relays;
  std::vector<CodeChange> jumps;
  for (const Place& place : places_.found) {
    const RuntimeAddr home = place.address + bias;
    const RuntimeAddr at = *room + relays.size();
    const MachineCode relay =
        assemble_relay(place, home, at, RuntimeAddr{link.report().on_system_call});
    relays.insert(relays.end(), relay.begin(), relay.end());
    CodeChange& jump = jumps.emplace_back(CodeChange{home, place.code, assemble_jump(home, at)});
    if (as_text(place.code).starts_with(kSyscall))
      jump.moves = {{home + 2, at + (kMovedCallAt + 2)}};
  }
  return link.obeys({Order::write({*room, {}, relays})}) && link.hook(jumps) && places_.is_complete;
}

}  // namespace sdt::inprocess
