#include "code/prologue.h"

namespace sdt {
namespace {

constexpr int kMostPrologueSteps = 400;

// These keep every argument register.
bool is_profiling_call(const Program& program, const Instruction& instruction) {
  if (!instruction.is_call()) return false;
  const std::string_view name = program.imported_name(instruction);
  return name == "mcount" || name == "__fentry__";
}

}  // namespace

PrologueState read_prologue(const Program& program, const Function& function, LinkAddr until) {
  PrologueState state(program.processor(), function.start);
  const auto follower = program.instructions().follow_prologue(state);
  for (int steps = 0;
       steps < kMostPrologueSteps && function.contains(state.end) && state.end != until; ++steps) {
    const auto instruction = program.decode(state.end);
    if (!instruction) break;
    if (!is_profiling_call(program, *instruction) &&
        (instruction->flow != Flow::next || instruction->is_system_call ||
         !follower->step(program.file().bytes_from(state.end)))) {
      break;
    }
    state.end = instruction->end();
  }
  return state;
}

}  // namespace sdt
