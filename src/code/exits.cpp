#include "code/exits.h"

#include <fmt/format.h>

#include "code/stack_depth.h"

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
      for (std::size_t i = 0; i < instructions.size(); ++i) {
        if (!body_.owns(instructions[i].address)) continue;
        look_at(instructions[i]);
        const LinkAddr next = instructions[i].end();
        if (next == part->end() || !body_.owns(next)) look_at_end(instructions.first(i + 1));
      }
    }
    return std::move(exits_);
  }

 private:
  FrameState frame_at(const Instruction& instruction) const {
    return frame_before(body_, instruction);
  }

  void doubt(const Instruction& instruction, std::string_view what) {
    if (exits_.doubt) return;
    exits_.doubt = fmt::format("the instruction at {} {}", body_.place(instruction.address), what);
  }

  void look_at(const Instruction& instruction) {
    if (instruction.flow == Flow::ret) {
      exits_.found.push_back(exit_at_return(instruction));
    } else if (instruction.flow == Flow::indirect_jump) {
      look_at_indirect_jump(instruction);
    } else if (instruction.is_direct_jump() && !body_.owns(instruction.target)) {
      if (instruction.flow == Flow::branch && !is_of_flags(instruction.condition)) {
        doubt(instruction, "leaves on a condition that the flags do not show");
      } else {
        add_jump(instruction);
      }
    }
  }

  // The kernel refuses a return that authenticates its address. The result is ready by the time
  // that the frame is released.
  [[nodiscard]] Exit exit_at_return(const Instruction& ret) const {
    if (ret.hazard != Hazard::cannot_step) return {&ret};
    const auto before = graph_.predecessors(ret.address);
    const bool is_only_way =
        before.size() == 1 && before[0]->flow == Flow::next && !has_unknown_code_;
    const std::int64_t released =
        is_only_way ? -stack_growth(graph_.program(), *before[0]).value_or(0) : 0;
    if (released <= 0) return {&ret};
    return {.instruction = body_.starting_at(before[0]->address),
            .frame_offset = narrowed(released)};
  }

  void look_at_indirect_jump(const Instruction& jump) {
    const JumpKind kind = body_.kind_of(jump);
    // With its frame still there, it stays in the function, or it is a longjmp.
    if (kind >= JumpKind::unchecked || frame_at(jump).is_open()) return;
    if (jump.reference == Reference::memory || (kind == JumpKind::pointer && !has_unknown_code_)) {
      exits_.found.push_back({&jump, true});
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
    if (!last.may_go_on() || last.is_system_call) return;
    const FrameState frame = frame_at(last);
    if (last.is_call()) {
      // A compiler's last call, which it knows not to return, has the stack aligned.
      if (frame.depth == 0 && graph_.program().may_return(last)) {
        doubt(last, "is a call, after which it runs on into other code");
      }
      return;
    }
    // A compiler ends a path that cannot happen anywhere, with its frame still open.
    const std::int64_t released = -stack_growth(graph_.program(), last).value_or(0);
    if (frame.is_known && frame.depth != released) return;
    Exit exit{&last, true, Condition::always, instructions.back().end(), narrowed(released)};
    if (last.flow == Flow::branch) {
      if (!is_of_flags(last.condition)) return;
      exit.condition = opposite(last.condition);
    }
    exits_.found.push_back(exit);
  }

  void add_jump(const Instruction& jump) {
    Exit exit{&jump, true, jump.condition, jump.target};
    const bool is_open = frame_at(jump).is_open();
    // A compiler sends what cannot happen to the end of the function.
    for (const Function* part : body_.parts()) {
      if (is_open && jump.target == part->end()) return;
    }
    // Functions that share an ending may leave it to take down the frame.
    const Function* other = graph_.program().functions().containing(jump.target);
    const bool joins_other = other != nullptr && other->start != jump.target;
    if (joins_other) exit.frame_offset = narrowed(stack_depth(body_, jump));
    // From a cold part, it is the way back into a function that shares the part.
    const bool hands_over =
        joins_other && exit.frame_offset && graph_.function().contains(jump.address);
    if (is_open && !hands_over) {
      return doubt(jump, "jumps to other code with the frame still open");
    }
    exits_.found.push_back(exit);
  }

  static std::optional<std::int32_t> narrowed(std::optional<std::int64_t> depth) {
    if (!depth || *depth < 0 || *depth > INT32_MAX) return std::nullopt;
    return static_cast<std::int32_t>(*depth);
  }

  const Body& body_;
  const FlowGraph& graph_;
  Exits exits_;
  bool has_unknown_code_ = false;
};

}  // namespace

Exits find_exits(const Body& body) { return ExitFinder(body).run(); }

}  // namespace sdt
