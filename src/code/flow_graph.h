// The instructions of one function that control flow has been shown to reach, so far.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "code/program.h"

namespace sdt {

class FlowGraph {
 public:
  // Growing past either throws an Error.
  static constexpr std::uint64_t kMostBytes = 16 << 20;
  static constexpr std::uint64_t kMostInstructions = 1 << 20;

  FlowGraph(const Program& program, const Function& function);

  // Takes in all that direct control flow reaches from `address`, which must be code.
  void follow(LinkAddr address);
  // The same from one of the targets of the indirect jump at `source`.
  void follow_jump(LinkAddr source, LinkAddr target);
  // Makes `part` a part of the function, and follows it from its start and its landing pads.
  void adopt(const Function& part);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const Function& function() const { return *parts_.front().extent; }
  [[nodiscard]] std::vector<const Function*> parts() const;
  [[nodiscard]] bool contains(LinkAddr address) const { return part_at(address) != nullptr; }

  // In the order of their discovery. Following invalidates pointers into it.
  [[nodiscard]] const std::vector<Instruction>& instructions() const { return instructions_; }
  [[nodiscard]] const Instruction* starting_at(LinkAddr address) const;
  [[nodiscard]] bool is_covered(LinkAddr address) const;  // by any byte of an instruction
  [[nodiscard]] std::vector<const Instruction*> predecessors(LinkAddr address) const;
  // Whether a jump, direct or not, or the unwinder leads to `address`.
  [[nodiscard]] bool is_jump_target(LinkAddr address) const;
  // Whether the function computes `address` in one instruction.
  [[nodiscard]] bool takes_address(LinkAddr address) const;
  // The addresses that an instruction names, alone or with those before it.
  [[nodiscard]] std::vector<Referenced> referenced_by(const Instruction& instruction) const;
  // Whether decoding on from the last known instruction before `address` arrives exactly there.
  [[nodiscard]] bool is_in_step(LinkAddr address) const;
  // Whether bytes are left that are neither reached nor padding.
  [[nodiscard]] bool has_gaps() const;

  // Where control flow led to bytes that are not surely code.
  [[nodiscard]] const std::vector<LinkAddr>& dead_ends() const { return dead_ends_; }
  // Whether it calls a subroutine inside itself, whose `ret` does not end it.
  [[nodiscard]] bool calls_itself_inside() const { return calls_inside_; }

 private:
  static constexpr std::uint32_t kUnreached = 0;
  static constexpr std::uint32_t kInside = 1;  // an instruction, past its first byte
  static constexpr std::uint32_t kFirstIndex = 2;

  struct Part {
    const Function* extent;
    Bytes code;
    std::vector<std::uint32_t> slots;  // a byte: one of the above, or an instruction's index
  };

  [[nodiscard]] const Part* part_at(LinkAddr address) const;
  [[nodiscard]] std::uint32_t slot(LinkAddr address) const;
  [[noreturn]] void refuse_as_too_large() const;
  void add_part(const Function& part);
  void drain();
  bool decode_run(LinkAddr start);
  [[nodiscard]] bool is_plausible(const Instruction& instruction) const;
  void add(Instruction instruction);
  void queue_successors(const Instruction& instruction);
  void queue_after_call(const Instruction& call);
  void index_new_instructions() const;

  const Program& program_;
  std::vector<Part> parts_;
  std::uint64_t bytes_ = 0;  // of all parts
  std::vector<Instruction> instructions_;
  std::vector<Instruction> run_;
  std::vector<LinkAddr> certain_;
  std::vector<LinkAddr> after_calls_;  // code only if the callee returns
  std::vector<LinkAddr> roots_;        // entered from outside
  std::vector<LinkAddr> dead_ends_;
  bool calls_inside_ = false;
  std::vector<LinkAddr> inner_addresses_;  // that it computes
  // Most functions never need these, so they catch up when they are asked.
  mutable std::unordered_map<LinkAddr, std::vector<LinkAddr>> jump_sources_;
  mutable std::unordered_set<LinkAddr> taken_addresses_;
  mutable std::size_t indexed_ = 0;
};

}  // namespace sdt
