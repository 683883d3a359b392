#include "source/inprocess/libc_hooks.h"

#include <algorithm>
#include <string_view>

#include "base/text.h"
#include "catalog/analysis.h"
#include "elf/dynamic_symbols.h"
#include "process/command_modules.h"

namespace sdt::inprocess {
namespace {

struct HookedFunction {
  std::string_view name;
  bool must_stay = false;
};
constexpr HookedFunction kHookedFunctions[] = {{"prctl"},      {"execve"},        {"execveat"},
                                               {"fexecve"},    {"syscall", true}, {"vfork", true},
                                               {"clone", true}};

constexpr std::size_t kRelayRoom = 512;

bool is_glibc(const ElfFile& file) {
  const std::string_view name = base_name(file.path());
  return name.starts_with("libc.so.6") || name.starts_with("libc-2.");
}

LibcHooks::Places find_places(const ElfFile& file) {
  LibcHooks::Places places;
  const std::vector<Symbol> symbols = read_dynamic_symbols(file);
  for (const HookedFunction& hooked : kHookedFunctions) {
    const auto symbol = std::find_if(symbols.begin(), symbols.end(),
                                     [&](const Symbol& each) { return each.name == hooked.name; });
    if (symbol == symbols.end()) continue;
    if (auto place = find_hook_place(file, *symbol, hooked.must_stay)) {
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

// The agent's own room is within a jump of libc unless huge libraries lie between the two.
std::optional<RuntimeAddr> room_for_relays(ProcessLink& link, AddressRange libc, std::size_t size,
                                           std::uint32_t index) {
  constexpr std::uint64_t kNear = HOST_JUMP_REACH / 2;
  const RuntimeAddr own{link.report().relay_room};
  const bool is_near = std::max(own, libc.start) - std::min(own, libc.start) < kNear;
  return raw(own) != 0 && is_near && size <= kRelayRoom ? own : link.map_near(libc, size, index);
}

}  // namespace

bool LibcHooks::install(ProcessLink& link, const Module& module, std::uint32_t index) {
  const ElfFile& file = *module.file;
  if (!is_glibc(file) && !(link.is_injected() && is_other_libc(module))) return true;
  if (std::exchange(file_, file.id()) != file.id())
    places_ = is_glibc(file) ? find_places(file)
                             : Places{scan_for_hook_places(Analysis::of(module)->program())};
  if (places_.found.empty()) return !is_glibc(file);

  const LoadBias bias = link.new_modules()[index];
  const auto [lowest, highest] = std::minmax_element(
      places_.found.begin(), places_.found.end(),
      [](const HookPlace& a, const HookPlace& b) { return a.address < b.address; });
  const RuntimeAddr agent{link.report().on_system_call};
  const RuntimeAddr first = lowest->address + bias;
  const std::size_t size = assemble_relay(*lowest, first, first, agent).code.size();
  const auto room = room_for_relays(link, {first, highest->address + bias + size},
                                    places_.found.size() * size, index);
  if (!room) return false;
  MachineCode relays;
  std::vector<CodeChange> jumps;
  for (const HookPlace& place : places_.found) {
    Relay relay = assemble_relay(place, place.address + bias, *room + relays.size(), agent);
    relays.insert(relays.end(), relay.code.begin(), relay.code.end());
    jumps.push_back(std::move(relay.jump));
  }
  return link.obeys({Order::write({*room, {}, relays})}) && link.hook(jumps) && places_.is_complete;
}

}  // namespace sdt::inprocess
