// A value's place, as the steps that fetch it. This is the only lowering of operands.
#pragma once

#include "query/site_values.h"
#include "query/step_list.h"

namespace sdt {

// Appends the steps that leave the field's value in the slot `into`.
void add_fetch(const SiteValues& values, Field field, std::uint8_t into, StepList& list);

void add_formula_fetch(const SiteValues& values, const Formula& formula, std::uint8_t into,
                       StepList& list);

// The same for what tells a call or a span from all others that are open on its thread.
void add_frame_fetch(const SiteValues& values, std::uint8_t into, StepList& list);
// For the stack pointer plus `offset`. Go moves its stacks, so there it counts from the stack's
// end.
void add_depth_fetch(const SiteValues& values, std::int32_t offset, std::uint8_t into,
                     StepList& list);
void add_go_stack_fetch(std::uint8_t into, StepList& list);  // that end
bool has_goroutine(const SiteValues& values);
void add_goroutine_fetch(const SiteValues& values, std::uint8_t into, StepList& list);
// At a tail call, for a value that is read only once its callee has returned.
void add_returned_fetch(const SiteValues& values, std::uint8_t into, StepList& list);

}  // namespace sdt
