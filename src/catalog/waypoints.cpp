#include "catalog/waypoints.h"

namespace sdt {

bool fits_waypoint(std::int32_t frame_offset) {
  return frame_offset % 8 == 0 && frame_offset <= Waypoint::kLargestFrameOffset;
}

std::optional<Waypoint> make_waypoint(const Program& program, KernelAbilities kernel,
                                      const Instruction& instruction, std::int32_t frame_offset) {
  const auto offset = program.file().to_file_offset(instruction.address);
  const bool is_decided =
      instruction.flow != Flow::branch || instruction.condition != Condition::always;
  if (!offset || !is_decided || probe_problem(instruction.hazard, kernel) ||
      !fits_waypoint(frame_offset)) {
    return std::nullopt;
  }
  return Waypoint{instruction.address, *offset, instruction.condition, frame_offset};
}

// An address has one waypoint, whose condition is its instruction's.
std::optional<Waypoint> waypoint_at_exit(const Program& program, KernelAbilities kernel,
                                         const Exit& exit) {
  if (!exit.frame_offset || exit.condition != exit.instruction->condition) return std::nullopt;
  return make_waypoint(program, kernel, *exit.instruction, *exit.frame_offset);
}

}  // namespace sdt
