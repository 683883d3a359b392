#include "source/inprocess/shortcuts.h"

#include <algorithm>
#include <cstdint>

namespace sdt::inprocess {
namespace {

using Steps = std::span<const hit_step>;

bool adds_constant_to_register(const hit_step& step) {
  return step.op == HIT_OP_READ && step.flags == 0 && step.left == HIT_NO_VALUE &&
         step.index == HIT_ZERO && step.sum_size == 8;
}

sdt_adding adding_of(Steps program) {
  const hit_step& add = program.back();
  sdt_adding adding{.has_buckets = (add.flags & HIT_ONLY_SUMS) == 0};
  if (add.size > 0) {
    adding.key_register = program[1].base;
    adding.key_mask = UINT64_MAX >> (64 - 8 * program[1].size);
  }
  if (add.left != HIT_NO_VALUE) {
    const hit_step& measure = program[1 + add.left];
    adding.measure_register = measure.base;
    adding.measure_size = measure.size;
    adding.measure_kind = measure.kind;
  }
  return adding;
}

void choose_for_registers(Steps program, sdt_site& site) {
  const std::size_t count = program.front().into;
  if (count > sizeof site.tags || program.size() != count + 2) return;
  bool has_sums = false;
  for (std::size_t slot = 0; slot < count; ++slot) {
    const hit_step& step = program[1 + slot];
    const bool is_register = step.op == HIT_OP_REGISTER && step.shift == 0 && step.constant == 0;
    if ((!is_register && !adds_constant_to_register(step)) || step.into != slot) return;
    has_sums |= !is_register;
    site.tags |= std::uint64_t{hit_tag(HIT_READ, step.kind)} << 8 * slot;
  }
  const hit_step& action = program.back();
  if (action.op == HIT_OP_EMIT) site.shortcut = SDT_EMITS_REGISTERS;
  if (action.op == HIT_OP_ADD && action.size <= 1 && !has_sums &&
      (action.left == HIT_NO_VALUE || program[1 + action.left].kind < HIT_FLOAT)) {
    site.shortcut = SDT_ADDS_REGISTERS;
    site.adding = adding_of(program);
  }
}

// Every return that could find such a start must be known as one, whatever else it does.
void choose_for_call(Steps program, sdt_site& site) {
  const auto scope_step =
      std::adjacent_find(program.begin(), program.end(), [](const auto& frame, const auto& step) {
        return (step.op == HIT_OP_OPEN || step.op == HIT_OP_FIND) &&
               step.flags == HIT_COUNTS_LOOSE_ENDS && step.left == frame.into &&
               adds_constant_to_register(frame) && frame.base == HIT_STACK_POINTER;
      });
  if (program.front().detail != 0 || scope_step == program.end()) return;
  const hit_step& step = scope_step[1];
  site.scope = static_cast<std::uint32_t>(step.constant) << 8 | step.detail;
  if (step.op == HIT_OP_OPEN) {
    if (program.size() == 3) site.shortcut = SDT_OPENS_CALL;
    return;
  }
  const hit_step& action = program.back();
  const bool only_times = program.size() == 5 && program[3].op == HIT_OP_BUILT_IN &&
                          program[3].detail == HIT_DURATION && program[3].into == action.left &&
                          action.op == HIT_OP_ADD && action.size == 0;
  site.shortcut = only_times ? SDT_TIMES_CALL : SDT_ENDS_CALL;
  site.adding.has_buckets = (action.flags & HIT_ONLY_SUMS) == 0;
}

}  // namespace

void choose_shortcut(Steps program, bool is_kept, sdt_site& site) {
  if (program[1].op == HIT_OP_COUNT && site.id < SDT_COUNTERS) site.shortcut = SDT_ONLY_COUNTS;
  choose_for_registers(program, site);
  choose_for_call(program, site);
  if (!is_kept || site.shortcut != SDT_EMITS_REGISTERS) return;
  site.shortcut = program.front().into <= 1 && site.id < SDT_MOST_SITES ? SDT_KEEPS_BRIEFLY
                                                                        : SDT_KEEPS_REGISTERS;
}

}  // namespace sdt::inprocess
