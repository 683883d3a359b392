// The AArch64 code that a patched site jumps to.
#include <algorithm>

#include "arch/aarch64/inprocess/assembler.h"
#include "source/inprocess/host_code.h"

namespace sdt::inprocess {
namespace {

using namespace aarch64;

std::uint32_t branch_if(Condition condition) {
  if (is_of_flags(condition)) {
    const auto* found =
        std::find(std::begin(kFlagConditions), std::end(kFlagConditions), condition);
    return 0x54000000 | (found - kFlagConditions);
  }
  const RegisterTest test = RegisterTest::of(condition);
  const std::uint32_t if_none = test.bits < 64 ? if_clear(test.number, test.bits)
                                : test.bits == RegisterTest::kWhole
                                    ? if_zero(test.number)
                                    : if_zero(test.number) & 0x7fffffff;
  return if_none | (test.wants_any_set ? 1 << 24 : 0);
}

}  // namespace

// The agent's entry.S knows the frame. Nothing lies below the stack pointer on this processor.
StubCode assemble_stub(const Stub& stub, const sdt_agent_addresses& agent) {
  StubData data = lay_out_stub(stub, agent);
  Assembler code({}, std::move(data.bytes));
  const std::size_t entry = code.size();
  for (const Chain& chain : data.chains) {
    const bool is_conditional = chain.condition != Condition::always;
    const Assembler::Label past =
        is_conditional ? code.put(branch_if(opposite(chain.condition))) : 0;
    code.put(0xa9ae07e0);  // stp x0, x1, [sp, #-288]!
    code.put(0xf9007bfe);  // str x30, [sp, #240]
    code.put_aimed(take_address(0), RuntimeAddr{chain.at});
    code.put_aimed(load_literal(1), RuntimeAddr{kOnHitAt});
    code.put(call_through(1));
    code.put(0xf9407bfe);  // ldr x30, [sp, #240]
    code.put(0xa8d207e0);  // ldp x0, x1, [sp], #288
    if (is_conditional) code.aim_here(past);
  }
  return {code.take(), entry};
}

MachineCode assemble_jump(RuntimeAddr from, RuntimeAddr to) {
  Assembler code(from);
  if (can_branch(static_cast<std::int64_t>(to - from))) {
    code.put_jump(to);
  } else {
    code.put_aimed(load_literal(kScratch), from + 8);
    code.put(jump_through(kScratch));
    code.put_address(to);
  }
  return code.take();
}

std::optional<RuntimeAddr> jump_target(Bytes code, RuntimeAddr at) {
  if (!Code::at(code).is_jump()) return std::nullopt;
  return at + Code::at(code).distance().value_or(0);
}

}  // namespace sdt::inprocess
