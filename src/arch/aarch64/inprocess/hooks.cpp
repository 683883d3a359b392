#include <sys/syscall.h>

#include <algorithm>

#include "arch/aarch64/agent/relay.h"
#include "arch/aarch64/code/effects.h"
#include "arch/aarch64/inprocess/assembler.h"
#include "source/inprocess/host_code.h"

namespace sdt::inprocess {
namespace {

using namespace aarch64;

constexpr std::size_t kRelaySize = 128;
constexpr std::uint32_t kShiftLastArgument = 0xaa0703e6;  // mov x6, x7, as in glibc's syscall()

std::optional<HookPlace> place_at(Bytes function, LinkAddr start, std::uint64_t call,
                                  bool must_stay) {
  const std::uint64_t at = must_stay ? call - 4 : call;
  const Code code = Code::at(function, at);
  if (code.bits == 0 || code.distance() || code.is_through_register()) return std::nullopt;
  return HookPlace{start + at, {&function[at], &function[at] + 4}};
}

// The instruction that has set the number of the call there, if one comes shortly before it.
Code number_setter(Bytes function, std::uint64_t call) {
  for (std::uint64_t back = 4; back <= std::min<std::uint64_t>(call, 48); back += 4) {
    const Code code = Code::at(function, call - back);
    if (effects_of(code).writes[kResultAddress]) return code;
  }
  return {};
}

// Leaves the agent's verdict in x16, and the program's x16 and x17 on the stack. Gives the load of
// the agent's address.
Assembler::Label put_question(Assembler& code, bool comes_again) {
  code.put(0xa9be47f0);                               // stp x16, x17, [sp, #-32]!
  code.put(0xf9000bfe);                               // str x30, [sp, #16]
  code.put(0xd2800011 | (comes_again ? 1 << 5 : 0));  // mov x17, #0 or #1
  const Assembler::Label load = code.put(load_literal(kScratch));
  code.put(call_through(kScratch));
  code.put(0xf9400bfe);  // ldr x30, [sp, #16]
  return load;
}

void put_restoring(Assembler& code) { code.put(0xa8c247f0); }  // ldp x16, x17, [sp], #32

}  // namespace

std::optional<std::size_t> place_of_return(Bytes code, LinkAddr /*function*/) {
  const std::size_t at = Code::at(code).is_landing_pad() || Code::at(code).bits == kNop ? 4 : 0;
  return Code::at(code, at).bits == kReturn ? std::optional(at) : std::nullopt;
}

std::optional<HookPlace> find_hook_place(const ElfFile& glibc, const Symbol& function,
                                         bool must_stay) {
  const Bytes code = glibc.bytes_from(function.address);
  for (std::uint64_t at = 4; at < function.size; at += 4) {
    if (Code::at(code, at).bits == kSystemCall)
      return place_at(code, function.address, at, must_stay);
  }
  return std::nullopt;
}

std::vector<HookPlace> scan_for_hook_places(const Program& program) {
  constexpr std::uint32_t kMoved[] = {SYS_execve, SYS_execveat, SYS_prctl, SYS_seccomp};
  std::vector<HookPlace> places;
  const Function* last = nullptr;
  for (const Function& function : program.functions().all()) {
    if (last != nullptr && last->contains(function.start)) continue;
    const Bytes code = program.code(*(last = &function));
    for (std::uint64_t at = 4; at < code.size(); at += 4) {
      if (Code::at(code, at).bits != kSystemCall) continue;
      const Code setter = number_setter(code, at);
      const bool must_stay =
          sets_call_number(setter, SYS_clone) || Code::at(code, at - 4).bits == kShiftLastArgument;
      const auto is_set = [&](std::uint32_t number) { return sets_call_number(setter, number); };
      if (!must_stay && std::none_of(std::begin(kMoved), std::end(kMoved), is_set)) continue;
      if (auto place = place_at(code, function.start, at, must_stay))
        places.push_back(std::move(*place));
    }
  }
  return places;
}

// No register is free at a system call, and after a clone the child may have another stack, or may
// have overwritten this one. So nothing is kept on the stack across the call.
Relay assemble_relay(const HookPlace& place, RuntimeAddr home, RuntimeAddr at, RuntimeAddr agent) {
  static_assert(SDT_RELAY_DONE == 1 && SDT_RELAY_UNTIL_RETURN == 2 && SDT_RELAY_UNLESS_FAILED == 3);
  const bool moves_call = Code::at(place.code).bits == kSystemCall;
  Assembler code(at);
  if (!moves_call) code.put(Code::at(place.code).bits);
  const auto first_load = put_question(code, false);
  const auto matters = code.put(if_not_zero(kScratch));
  put_restoring(code);
  if (moves_call) code.put(kSystemCall);
  code.put_jump(home + 4);

  code.aim_here(matters);
  const auto is_done = code.put(if_clear(kScratch, 1));
  const auto parent_waits = code.put(if_clear(kScratch, 0));
  put_restoring(code);
  code.put(kSystemCall);
  const auto has_succeeded = code.put(if_clear(0, 63));
  const auto has_failed = code.put(jump_by(0));
  code.aim_here(parent_waits);
  put_restoring(code);
  code.put(kSystemCall);
  const auto is_child = code.put(if_zero(0));
  code.aim_here(has_failed);
  const auto second_load = put_question(code, true);
  code.aim_here(is_done);
  put_restoring(code);
  for (const auto branch : {has_succeeded, is_child}) code.aim_here(branch);
  code.put_jump(home + (moves_call ? 4 : 8));

  while (code.size() < kRelaySize - sizeof agent) code.put(0);
  for (const auto load : {first_load, second_load}) code.aim_here(load);
  code.put_address(agent);
  return {code.take(), {home, place.code, assemble_jump(home, at)}};
}

}  // namespace sdt::inprocess
