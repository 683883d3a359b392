// A value's place, as the steps that fetch it. This is the only lowering of operands.
#pragma once

#include "query/site_values.h"
#include "query/step_list.h"

namespace sdt {

// Appends the steps that leave the field's value in the slot `into`.
void add_fetch(const SiteValues& values, Field field, std::uint8_t into, StepList& list);

// The same for what tells a function's call from all others that are running on its thread.
void add_frame_fetch(const SiteValues& values, std::uint8_t into, StepList& list);

}  // namespace sdt
