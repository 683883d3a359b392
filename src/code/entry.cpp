#include "code/entry.h"

#include <algorithm>

namespace sdt {
namespace {

constexpr int kLongestPrologue = 8;

// The instructions that a probe could move to, in order, as far as the prologue itself tells.
std::vector<EntryPoint> prologue_of(const Body& body, const Instruction& first) {
  const Program& program = body.graph().program();
  const ElfFile& file = program.file();
  std::vector<EntryPoint> points{{&first}};
  while (points.size() < kLongestPrologue) {
    const Instruction& last = *points.back().instruction;
    if (last.flow != Flow::next || last.is_emulated) break;
    const auto growth = program.instructions().harmless_growth(file.bytes_from(last.address));
    const Instruction* next = body.starting_at(last.end());
    // A probe on a call can kill a process that has a shadow stack.
    if (!growth || next == nullptr || next->is_call()) break;
    // It may be a marker, and one address can have only one semaphore, or none, for all tracers.
    if (next->is_padding && next->length == program.processor().code_unit &&
        file.find_section(".note.stapsdt") != nullptr)
      break;
    points.push_back({next, points.back().frame_offset + *growth});
  }
  return points;
}

bool is_only_reached_from_above(const Body& body, LinkAddr address) {
  const FlowGraph& graph = body.graph();
  return !graph.is_jump_target(address) &&
         graph.program().functions().starting_at(address) == nullptr &&
         !graph.program().is_branch_target(address, graph.function());
}

}  // namespace

EntryPoint find_entry_point(const Body& body, KernelAbilities kernel, EntryChoice choice) {
  const FlowGraph& graph = body.graph();
  EntryPoint best{body.starting_at(graph.function().start)};
  if (best.instruction == nullptr) return best;
  if (graph.is_jump_target(best.instruction->address)) {
    for (const Instruction* jump : graph.predecessors(best.instruction->address)) {
      if (jump->flow != Flow::next && !jump->is_call() && body.owns(jump->address)) {
        best.loop_backs.push_back(body.starting_at(jump->address));
      }
    }
    return best;
  }

  const auto merit = [&](const EntryPoint& point) {
    if (probe_problem(point.instruction->hazard, kernel)) return 0;
    const bool is_cheap = point.instruction->is_emulated || kernel.is_bypassed;
    return choice == EntryChoice::earliest || is_cheap ? 2 : 1;
  };
  if (merit(best) == 2) return best;
  const std::vector<EntryPoint> points = prologue_of(body, *best.instruction);
  const auto by_merit = [&](const auto& a, const auto& b) { return merit(a) < merit(b); };
  const auto wanted = std::max_element(points.begin(), points.end(), by_merit);
  if (wanted == points.begin() || body.doubt()) return best;
  const auto shared = std::find_if(points.begin() + 1, wanted + 1, [&](const EntryPoint& point) {
    return !is_only_reached_from_above(body, point.instruction->address);
  });
  return *std::max_element(points.begin(), shared, by_merit);
}

}  // namespace sdt
