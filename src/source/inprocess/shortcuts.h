// Which of the agent's short ways a hit program can take.
#pragma once

#include <span>

#include "source/inprocess/agent/shared.h"

namespace sdt::inprocess {

// Sets `site.shortcut`, and what that needs.
void choose_shortcut(std::span<const hit_step> program, bool is_kept, sdt_site& site);

}  // namespace sdt::inprocess
