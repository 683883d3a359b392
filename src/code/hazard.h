// Why a uprobe on an instruction may be refused by the kernel, or harm the program.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sdt {

enum class Hazard : std::uint8_t {
  none,
  // Whatever the kernel:
  lock_prefix,
  segment_prefix,
  sized_branch,
  privileged,  // port I/O and the like, which no compiler emits
  trap,
  system_call,
  repeats,
  trap_flag,
  transaction,
  taken_for_nop,
  unproven_vector,
  cannot_step,
  // These four also rule out a patch:
  overlaps,
  inseparable,
  read_as_data,
  restartable,
  // Only on some:
  vex,
  sized_nop,
  five_byte_nop,
  call,
};

constexpr bool rules_out_patch(Hazard hazard) {
  return hazard >= Hazard::overlaps && hazard <= Hazard::restartable;
}

// Where kernels differ. A wrong run cannot be tested for without privileges, which listing does
// not have, so this goes by the version, and takes the worst for those that were not tried.
struct KernelAbilities {
  bool runs_vex = false;
  bool takes_sized_nop = false;
  bool keeps_red_zone = false;  // at a five-byte NOP
  bool runs_calls = false;      // also in a process with a shadow stack, if there can be one
  bool is_bypassed = false;     // the code is patched in process, and the kernel has no part

  // `release` is as in `uname -r`.
  static KernelAbilities of_release(std::string_view release, bool offers_shadow_stacks = true);
  static KernelAbilities running();
};

// None if that kernel probes the instruction rightly.
std::optional<std::string_view> probe_problem(Hazard hazard, KernelAbilities kernel);

}  // namespace sdt
