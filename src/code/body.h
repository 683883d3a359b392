// A function's instructions, found by following its control flow, so never data among them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "code/flow_graph.h"
#include "code/indirect_jumps.h"

namespace sdt {

class Body {
 public:
  // Throws an Error for a function that is larger than FlowGraph's bounds.
  Body(const Program& program, const Function& function);

  [[nodiscard]] const FlowGraph& graph() const { return graph_; }
  // The function itself, then its cold parts.
  [[nodiscard]] const std::vector<const Function*>& parts() const { return parts_; }
  // Those of one part, by address, with every hazard that applies.
  [[nodiscard]] std::span<const Instruction> instructions(const Function& part) const;
  [[nodiscard]] const Instruction* starting_at(LinkAddr address) const;
  // Whether `address` is in one of its parts, and not in another function that lies inside that.
  [[nodiscard]] bool owns(LinkAddr address) const;
  [[nodiscard]] JumpKind kind_of(const Instruction& indirect_jump) const;
  // Why the function may have code that was not found; nothing if there is no such sign.
  [[nodiscard]] std::optional<std::string> doubt() const;
  // "+0x2e", or "0x26f10" in a cold part.
  [[nodiscard]] std::string place(LinkAddr address) const;

 private:
  void mark_data_reads();

  FlowGraph graph_;
  std::map<LinkAddr, JumpKind> jumps_;
  std::vector<const Function*> parts_;
  std::vector<Instruction> instructions_;
  bool has_nested_;
};

}  // namespace sdt
