#include "code/instruction_set.h"

#include <capstone.h>
#include <fmt/format.h>

#include "arch/aarch64/code/analyses.h"
#include "arch/aarch64/code/effects.h"
#include "base/text.h"

namespace sdt::aarch64 {
namespace {

Condition condition_of(Code code) {
  if (code.is_flag_branch()) return kFlagConditions[code.field(0, 4)];
  if (code.general(0) == kZero) return Condition::always;
  const unsigned bits = code.is_bit_branch() ? code.field(31) << 5 | code.field(19, 5)
                        : code.has(31)       ? RegisterTest::kWhole
                                             : RegisterTest::kLowHalf;
  return RegisterTest{code.general(0), bits, code.has(24)}.condition();
}

bool is_undefined(Code code) { return code.is(0xffff0000, 0); }

Flow flow_of(Code code) {
  if (code.is_jump()) return Flow::jump;
  if (code.is_call()) return Flow::call;
  if (code.is_conditional()) return Flow::branch;
  if (code.is_through_register()) {
    constexpr Flow kByOpcode[] = {Flow::indirect_jump, Flow::indirect_call, Flow::ret};
    return code.field(21, 3) < 3 ? kByOpcode[code.field(21, 3)] : Flow::stop;
  }
  return is_undefined(code) || (code.is_exception() && code.bits != kSystemCall) ? Flow::stop
                                                                                 : Flow::next;
}

// By the kernel's arch/arm64/kernel/probes/decode-insn.c.
Hazard hazard_of(Code code) {
  if (flow_of(code) == Flow::stop) return Hazard::trap;
  if (code.is_hint()) {
    const unsigned number = code.field(5, 7);
    const bool only_signs = number == 7 || number == 8 || number == 10 || number / 4 == 6;
    return code.bits == kNop || only_signs || code.is_landing_pad() ? Hazard::none
                                                                    : Hazard::cannot_step;
  }
  const bool authenticates = code.is_through_register() && code.has(11);
  const bool sets_state = code.is(0xfff00000, 0xd5100000) || code.is(0xfff8f01f, 0xd500401f);
  const bool is_refused = authenticates || sets_state || code.is_exception() ||
                          code.is_literal_load() ||
                          code.is(0x3f800000, 0x08000000) ||       // exclusive, or casp
                          (code.is_flag_branch() && code.has(4));  // bc.cond
  return is_refused ? Hazard::cannot_step : Hazard::none;
}

// Against erratum 843419 of the Cortex-A53, linkers move a load or store to a place of their own,
// from where it jumps back.
bool is_moved_transfer(Code first, Code second, std::int64_t distance_to_it) {
  return as_transfer(first) && second.is_jump() && second.distance() == -distance_to_it;
}

class Instructions final : public InstructionSet {
 public:
  [[nodiscard]] std::optional<Instruction> decode(Bytes bytes, LinkAddr address) const override {
    const Code code = Code::at(bytes);
    const bool is_unallocated =
        code.is(0x1a000000, 0x02000000) || (code.is(0x9e000000, 0) && !is_undefined(code));
    if (bytes.size() < 4 || raw(address) % 4 != 0 || is_unallocated) return std::nullopt;
    Instruction instruction{
        .address = address,
        .target = LinkAddr{code.is_adrp() ? 0 : code.target_from(raw(address)).value_or(0)},
        .length = 4,
        .flow = flow_of(code),
        .condition = code.is_conditional() ? condition_of(code) : Condition::always,
        .reference = code.is_adr()            ? Reference::address
                     : code.is_literal_load() ? Reference::memory
                                              : Reference::none,
        .hazard = hazard_of(code),
        .is_padding = code.bits == kNop || code.bits == 0,
        .is_system_call = code.bits == kSystemCall};
    instruction.is_emulated = instruction.hazard == Hazard::none &&
                              (instruction.flow != Flow::next || code.is_adr() || code.is_adrp());
    return instruction;
  }

  [[nodiscard]] std::string disassemble(Bytes code, LinkAddr address) const override {
    csh handle = 0;
    cs_insn* decoded = nullptr;
    ::cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle);
    const std::size_t count =
        ::cs_disasm(handle, code.data(), code.size(), raw(address), 1, &decoded);
    // Capstone may be older than the instruction.
    const std::string text = count == 0 ? fmt::format(".inst {:#010x}", Code::at(code).bits)
                                        : fmt::format("{} {}", decoded->mnemonic, decoded->op_str);
    ::cs_free(decoded, count);
    ::cs_close(&handle);
    return std::string(trim(text));
  }

  void for_each_far_branch(Bytes bytes, LinkAddr address,
                           const BranchVisitor& visit) const override {
    for (std::uint64_t at = -raw(address) % 4; at + 4 <= bytes.size(); at += 4) {
      const Code code = Code::at(bytes, at);
      if (!code.is_jump() && !code.is_call() && !code.is_conditional()) continue;
      const std::int64_t distance = code.distance().value_or(0);
      const Code before_target = Code::at(bytes, at + distance - 4);
      const bool comes_back = before_target.is_jump() && before_target.distance() == -distance &&
                              is_moved_transfer(Code::at(bytes, at - 4), code, -distance);
      if (!comes_back) visit({address + at, address + at + distance, code.is_call()});
    }
  }

  [[nodiscard]] std::optional<Flow> flow_through_thunk(const ElfFile& file,
                                                       const Instruction& jump) const override {
    const Bytes code = file.bytes_from(jump.target);
    const auto distance = static_cast<std::int64_t>(jump.target - jump.address);
    if (!is_moved_transfer(Code::at(code), Code::at(code, 4), distance)) return std::nullopt;
    return Flow::next;
  }

  // adrp x16, PAGE; ldr x17, [x16, OFFSET]
  [[nodiscard]] std::optional<LinkAddr> slot_of_stub(const ElfFile& file,
                                                     LinkAddr stub) const override {
    if (Code::at(file.bytes_from(stub)).is_landing_pad()) stub = stub + 4;
    const Code page = Code::at(file.bytes_from(stub));
    const auto load = as_transfer(Code::at(file.bytes_from(stub), 4));
    if ((!page.is_adrp() && !page.is_adr()) || page.general(0) != kScratch || !load ||
        !load->is_load || load->base != kScratch) {
      return std::nullopt;
    }
    return LinkAddr{page.target_from(raw(stub)).value_or(0)} + load->offset;
  }

  [[nodiscard]] bool takes_return_address(Bytes code) const override {
    const auto copy = as_copy(Code::at(code));
    return copy && copy->from == kLink;
  }

  [[nodiscard]] std::vector<LinkAddr> inseparable(const ElfFile& file, LinkAddr start,
                                                  LinkAddr end) const override {
    return aarch64::inseparable(file, start, end);
  }

  [[nodiscard]] std::uint64_t bytes_accessed(Bytes bytes) const override {
    const Code code = Code::at(bytes);
    return code.has(26) || !code.has(31) ? 4U << code.field(30, 2) : 4;
  }

  [[nodiscard]] std::optional<std::int64_t> stack_growth(Bytes code) const override {
    return growth_of(Code::at(code));
  }

  // The frame stays as the caller left it, which unwind tables may describe only much later.
  [[nodiscard]] std::optional<std::int32_t> harmless_growth(Bytes bytes) const override {
    const Code code = Code::at(bytes);
    RegisterSet needed(0x1ff);
    needed.set(kFramePointer).set(kLink).set(kSp);
    const bool only_computes = code.is(0x1c000000, 0x10000000) || code.is(0x0e000000, 0x0a000000);
    const bool is_harmless = code.bits == kNop || code.is_landing_pad() ||
                             (only_computes && (effects_of(code).writes & needed).none());
    return is_harmless ? std::optional(0) : std::nullopt;
  }

  [[nodiscard]] ResultUse result_use(Bytes code) const override {
    const Effects effects = effects_of(Code::at(code));
    return effects.reads[0]    ? ResultUse::reads
           : effects.writes[0] ? ResultUse::overwrites
                               : ResultUse::none;
  }

  [[nodiscard]] bool has_exact_unwind_tables() const override { return false; }

  [[nodiscard]] std::vector<Referenced> referenced_by(
      const FlowGraph& graph, const Instruction& instruction) const override {
    return aarch64::referenced_by(graph, instruction);
  }
  [[nodiscard]] JumpValues trace_jump(const FlowGraph& graph, const Instruction& jump,
                                      std::int64_t& budget) const override {
    return aarch64::trace_jump(graph, jump, budget);
  }
  [[nodiscard]] std::unique_ptr<PrologueFollower> follow_prologue(
      PrologueState& state) const override {
    return aarch64::follow_prologue(state);
  }
  [[nodiscard]] std::optional<std::int64_t> resting_stack_pointer(Bytes code) const override {
    return aarch64::resting_stack_pointer(code);
  }
};

}  // namespace

const InstructionSet& instruction_set() {
  static const Instructions instance;
  return instance;
}

}  // namespace sdt::aarch64
