// What following a program's code must know of its processor's instructions. Each `code` starts
// with one of them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arch/machine.h"
#include "code/instruction.h"

namespace sdt {

class ElfFile;
class FlowGraph;
struct JumpValue;
class PrologueFollower;
struct PrologueState;

struct DirectBranch {
  LinkAddr source;
  LinkAddr target;
  bool is_call = false;
};

struct Referenced {
  LinkAddr target;
  Reference how = Reference::address;
};

// What an instruction does with the register in which a function returns a number.
enum class ResultUse : std::uint8_t { none, reads, overwrites };

class InstructionSet {
 public:
  using BranchVisitor = std::function<void(const DirectBranch&)>;

  virtual ~InstructionSet() = default;

  // None if `code`, which lies at `address`, does not start with a whole, valid instruction.
  [[nodiscard]] virtual std::optional<Instruction> decode(Bytes code, LinkAddr address) const = 0;
  [[nodiscard]] virtual std::string disassemble(Bytes code, LinkAddr address) const = 0;

  // These two look at all that could be an instruction, so they may see a branch too many, but
  // never one too few. A short one reaches less than kShortReach bytes.
  static constexpr int kShortReach = 130;
  virtual void for_each_far_branch(Bytes code, LinkAddr address,
                                   const BranchVisitor& visit) const = 0;
  virtual void for_each_short_branch(Bytes /*code*/, LinkAddr /*address*/,
                                     const BranchVisitor& /*visit*/) const {}

  // What a jump out of its function amounts to, if it leads to code that only stands in for that.
  [[nodiscard]] virtual std::optional<Flow> flow_through_thunk(const ElfFile& file,
                                                               const Instruction& jump) const = 0;
  // The pointer that the linker's stub there jumps through.
  [[nodiscard]] virtual std::optional<LinkAddr> slot_of_stub(const ElfFile& file,
                                                             LinkAddr stub) const = 0;
  // Whether a call of it only serves to learn the caller's address.
  [[nodiscard]] virtual bool takes_return_address(Bytes code) const = 0;
  // Those from `start` up to `end` that must run straight after the ones before them.
  [[nodiscard]] virtual std::vector<LinkAddr> inseparable(const ElfFile& /*file*/,
                                                          LinkAddr /*start*/,
                                                          LinkAddr /*end*/) const {
    return {};
  }

  // At its `target`, for one with a Reference::memory.
  [[nodiscard]] virtual std::uint64_t bytes_accessed(Bytes code) const = 0;
  // By how much it lowers the stack pointer; none where that is no constant.
  [[nodiscard]] virtual std::optional<std::int64_t> stack_growth(Bytes code) const = 0;
  // The same; none if the probe of an entry must not come after it.
  [[nodiscard]] virtual std::optional<std::int32_t> harmless_growth(Bytes code) const = 0;
  [[nodiscard]] virtual ResultUse result_use(Bytes code) const = 0;
  // Whether all compilers' unwind tables are right between calls too.
  [[nodiscard]] virtual bool has_exact_unwind_tables() const = 0;

  // The addresses that an instruction with no `reference` of its own completes.
  [[nodiscard]] virtual std::vector<Referenced> referenced_by(
      const FlowGraph& graph, const Instruction& instruction) const = 0;
  // One value for each way that leads to `jump`. Every instruction looked at uses up a unit of
  // `budget`; with none left, values are unknown.
  [[nodiscard]] virtual std::vector<JumpValue> trace_jump(const FlowGraph& graph,
                                                          const Instruction& jump,
                                                          std::int64_t& budget) const = 0;

  [[nodiscard]] virtual std::unique_ptr<PrologueFollower> follow_prologue(
      PrologueState& state) const = 0;
  // Where in the frame the stack pointer points once the function in `code` has made its frame.
  // None if it is lowered anywhere else too.
  [[nodiscard]] virtual std::optional<std::int64_t> resting_stack_pointer(Bytes code) const = 0;
};

// Of a machine that find_processor() knows.
const InstructionSet& instruction_set_of(Machine machine);

namespace x86_64 {
const InstructionSet& instruction_set();
}
namespace aarch64 {
const InstructionSet& instruction_set();
}

}  // namespace sdt
