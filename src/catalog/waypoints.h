// Instructions that are probed only to tell what the hits of sites mean.
#pragma once

#include <optional>

#include "code/exits.h"

namespace sdt {

bool fits_waypoint(std::int32_t frame_offset);

// None if a probe there is not safe, or could not tell whether a branch is taken.
std::optional<Waypoint> make_waypoint(const Program& program, KernelAbilities kernel,
                                      const Instruction& instruction, std::int32_t frame_offset);
std::optional<Waypoint> waypoint_at_exit(const Program& program, KernelAbilities kernel,
                                         const Exit& exit);

}  // namespace sdt
