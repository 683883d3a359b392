#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

#include "arch/x86_64/code/decoding.h"
#include "source/code_units.h"
#include "source/inprocess/host_code.h"

namespace sdt::inprocess {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kSyscall = "\x0f\x05";
constexpr std::size_t kRelaySize = 48;
constexpr std::size_t kMovedCallAt = 24;

// `?` is any byte.
std::string_view pattern_in(std::string_view function, bool must_stay) {
  if (!must_stay) return "\x0f\x05\x48\x3d?\xf0\xff\xff";      // syscall; cmp $-409?, %rax
  if (function == "vfork") return "\xb8\x3a\0\0\0\x0f\x05"sv;  // mov $SYS_vfork, %eax
  if (function == "clone") return "\xb8\x38\0\0\0\x0f\x05"sv;  // mov $SYS_clone, %eax
  return "\x4c\x8b\x4c\x24\x08\x0f\x05";                       // mov 8(%rsp), %r9
}

}  // namespace

// The padding that aligns the next function makes room for it.
std::optional<std::size_t> place_of_return(Bytes code, LinkAddr function) {
  const std::size_t at = as_text(code).starts_with("\xf3\x0f\x1e\xfa") ? 4 : 0;  // endbr64
  if (raw(function) % 16 != 0 || code.size() <= at || code[at] != 0xc3) return std::nullopt;
  for (std::size_t end = at + 1; end < at + 5;) {
    const auto filler = decode_instruction(code.subspan(end), function + end);
    if (!filler || !filler->is_padding) return std::nullopt;
    end += filler->length;
  }
  return at;
}

std::optional<HookPlace> find_hook_place(const ElfFile& glibc, const Symbol& function,
                                         bool must_stay) {
  const std::string_view pattern = pattern_in(function.name, must_stay);
  const std::string_view code =
      as_text(glibc.bytes_from(function.address)).substr(0, function.size);
  const auto* found =
      std::search(code.begin(), code.end(), pattern.begin(), pattern.end(),
                  [](char is, char wanted) { return wanted == '?' || is == wanted; });
  if (found == code.end()) return std::nullopt;
  const std::size_t size = pattern.size() - (pattern.ends_with(kSyscall) ? kSyscall.size() : 0);
  return HookPlace{function.address + (found - code.begin()), {found, found + size}};
}

// Each `mov $NUMBER, %eax` right before a `syscall`, and glibc's syscall().
std::vector<HookPlace> scan_for_hook_places(const Program& program) {
  constexpr std::uint32_t kNumbers[] = {56, 58, 59, 157, 317, 322};  // see agent/libc_calls.S
  std::vector<HookPlace> places;
  for (const Function& function : program.functions().all()) {
    const Bytes code = program.code(function);
    for (std::size_t at = 5; (at = as_text(code).find(kSyscall, at)) != std::string_view::npos;
         ++at) {
      const Bytes before = code.subspan(at - 5, 5);
      const auto number = ByteReader(before.subspan(1)).number(4);
      const bool is_wanted =
          as_text(before) == "\x4c\x8b\x4c\x24\x08" ||
          (before[0] == 0xb8 && std::count(std::begin(kNumbers), std::end(kNumbers), number) != 0);
      if (is_wanted && program.starts_instruction(function.start + (at - 5)))
        places.push_back({function.start + (at - 5), {before.begin(), before.end()}});
    }
  }
  return places;
}

// Leads to the agent with %rcx at the `syscall` instruction, as its libc_calls.S expects.
Relay assemble_relay(const HookPlace& place, RuntimeAddr home, RuntimeAddr at, RuntimeAddr agent) {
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
    code.resize(kMovedCallAt, kBreakpoint);
    append(place.code);
    append(assemble_jump(at + code.size(), after_home));
  }
  code.resize(kRelaySize, kBreakpoint);
  Relay relay{code, {home, place.code, assemble_jump(home, at)}};
  if (moves_call) relay.jump.moves = {{home + 2, at + (kMovedCallAt + 2)}};
  return relay;
}

}  // namespace sdt::inprocess
