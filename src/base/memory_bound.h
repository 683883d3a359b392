// The last bound on memory, for what libraries allocate at the say of a hostile file.
#pragma once

#include <cstdint>

#include "base/error.h"

namespace sdt {

// Allocations past 4 GiB fail from now on, unless the user has chosen a limit with `ulimit -d`.
void bound_memory();
// For a child between fork and exec.
void lift_memory_bound();
// Explains a std::bad_alloc.
[[nodiscard]] Error out_of_memory();

// The kernel counts a writable mapping of a file as memory, so the bound moves with those.
void allow_for_mapping(std::int64_t bytes);

}  // namespace sdt
