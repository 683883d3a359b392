#include "code/exits.h"

#include <fmt/core.h>

namespace sdt {
namespace {

class ExitFinder {
 public:
  explicit ExitFinder(const Body& body) : body_(body), graph_(body.graph()) {}

  Exits run() {
    exits_.doubt = body_.doubt();
    has_unknown_code_ = exits_.doubt.has_value();
    if (graph_.calls_itself_inside()) return exits_;  // any `ret` may be the subroutine's
    for (const Function* part : body_.parts()) {
      const auto instructions = body_.instructions(*part);
      for (const Instruction& instruction : instructions) look_at(instruction);
      if (!instructions.empty() && instructions.back().end() == part->end())
        look_at_end(instructions);
    }
    return std::move(exits_);
  }

 private:
  FrameState frame_at(const Instruction& instruction) const {
    return graph_.program().frames().at(instruction.address);
  }

  void doubt(const Instruction& instruction, std::string_view what) {
    if (exits_.doubt) return;
    exits_.doubt = fmt::format("the instruction at {} {}", body_.place(instruction.address), what);
  }

  void look_at(const Instruction& instruction) {
    if (instruction.flow == Flow::ret) {
      exits_.found.push_back({&instruction});
    } else if (instruction.flow == Flow::indirect_jump) {
      look_at_indirect_jump(instruction);
    } else if (instruction.is_direct_jump() && !graph_.contains(instruction.target)) {
      if (instruction.flow == Flow::branch && instruction.condition == Condition::always) {
        doubt(instruction, "leaves on a condition that the flags do not show");
      } else {
        add_tail_call(instruction, instruction.condition);
      }
    }
  }

  void look_at_indirect_jump(const Instruction& jump) {
    const JumpKind kind = body_.kind_of(jump);
    // With its frame still there, it stays in the function, or it is a longjmp.
    if (kind >= JumpKind::unchecked || frame_at(jump).is_open()) return;
    if (jump.reference == Reference::memory || (kind == JumpKind::pointer && !has_unknown_code_)) {
      add_tail_call(jump, Condition::always);
    } else {
      doubt(jump, "may or may not be a tail call");
    }
  }

  // Assembly may run on into the next function.
  void look_at_end(std::span<const Instruction> instructions) {
    std::size_t count = instructions.size();
    while (count > 1 && instructions[count - 1].is_padding &&
           instructions[count - 2].end() == instructions[count - 1].address &&
           !graph_.is_jump_target(instructions[count - 1].address)) {
      --count;
    }
    const Instruction& last = instructions[count - 1];
    if (!last.may_go_on() || last.is_call() || last.is_system_call) return;
    if (last.flow == Flow::next) {
      // A compiler ends a path that cannot happen anywhere, with its frame still open.
      if (!frame_at(last).is_open()) add_tail_call(last, Condition::always);
    } else if (last.condition != Condition::always && !frame_at(last).is_open()) {
      add_tail_call(last, static_cast<Condition>(static_cast<int>(last.condition) ^ 1));
    }
  }

  void add_tail_call(const Instruction& instruction, Condition condition) {
    if (frame_at(instruction).is_open()) {
      // A compiler sends what cannot happen to the end of the function.
      for (const Function* part : body_.parts()) {
        if (instruction.target == part->end()) return;
      }
      return doubt(instruction, "jumps to other code with the frame still open");
    }
    exits_.found.push_back({&instruction, true, condition});
  }

  const Body& body_;
  const FlowGraph& graph_;
  Exits exits_;
  bool has_unknown_code_ = false;
};

}  // namespace

Exits find_exits(const Body& body) { return ExitFinder(body).run(); }

}  // namespace sdt
