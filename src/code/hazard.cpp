#include "code/hazard.h"

#include <sys/utsname.h>

#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "host_cpu.h"

namespace sdt {
namespace {

// Distributions add them to old kernels, so the version does not tell.
bool host_offers_shadow_stacks() {
  if (!host_has_shadow_stacks()) return false;
  const auto status = try_read_file("/proc/self/status");
  return !status || status->find("\nx86_Thread_features:") != std::string::npos;
}

}  // namespace

KernelAbilities KernelAbilities::of_release(std::string_view release, bool offers_shadow_stacks) {
  const auto fields = split(release.substr(0, release.find_first_not_of("0123456789.")), '.');
  if (fields.size() < 2) return {.runs_calls = !offers_shadow_stacks};
  const std::pair version(parse_unsigned(fields[0]).value_or(0),
                          parse_unsigned(fields[1]).value_or(0));
  const bool is_recent = version >= decltype(version)(7, 3);
  return {.runs_vex = is_recent,
          .takes_sized_nop = is_recent,
          .keeps_red_zone = is_recent || version < decltype(version)(6, 18),
          .runs_calls = is_recent || !offers_shadow_stacks};  // Linux commit abf08854d224
}

KernelAbilities KernelAbilities::running() {
  static const KernelAbilities abilities = [] {
    utsname system{};
    ::uname(&system);
    return of_release(system.release, host_offers_shadow_stacks());
  }();
  return abilities;
}

std::optional<std::string_view> probe_problem(Hazard hazard, KernelAbilities kernel) {
  if (kernel.is_bypassed && !rules_out_patch(hazard)) return {};
  switch (hazard) {
    case Hazard::none:
      break;
    case Hazard::lock_prefix:
      return "the kernel refuses an instruction with a lock prefix";
    case Hazard::segment_prefix:
      return "the kernel refuses an instruction with a segment or notrack prefix";
    case Hazard::sized_branch:
      return "the kernel refuses a branch with an operand-size prefix";
    case Hazard::privileged:
      return "the kernel refuses a system instruction";
    case Hazard::trap:
      return "the kernel refuses an instruction that traps";
    case Hazard::system_call:
      return "the kernel would run this system call from another address, and hold back signals";
    case Hazard::repeats:
      return "a probe on a rep instruction would fire for every repetition";
    case Hazard::trap_flag:
      return "the kernel's single step would leak its trap flag into the program";
    case Hazard::transaction:
      return "a probe would abort the memory transaction";
    case Hazard::taken_for_nop:
      return "the kernel takes this exchange for a NOP and would skip it";
    case Hazard::unproven_vector:
      return "the kernel may take this vector instruction for another and run it wrongly";
    case Hazard::cannot_step:
      return "the kernel can neither single-step nor simulate this instruction";
    case Hazard::inseparable:
      return "it is part of an exclusive or other sequence, which a probe would break";
    case Hazard::overlaps:
      return "its bytes are also part of another instruction";
    case Hazard::read_as_data:
      return "the function seems to use its bytes as data";
    case Hazard::restartable:
      return "a probe in a restartable sequence would restart it for ever";
    case Hazard::vex:
      if (kernel.runs_vex) break;
      return "kernels before 7.3 may refuse a VEX instruction or run it wrongly";
    case Hazard::sized_nop:
      if (kernel.takes_sized_nop) break;
      return "kernels before 7.3 may refuse a NOP with an operand-size prefix";
    case Hazard::five_byte_nop:
      if (kernel.keeps_red_zone) break;
      return "this kernel may overwrite the red zone at a five-byte NOP";
    case Hazard::call:
      if (kernel.runs_calls) break;
      return "kernels before 7.3 may kill a process that has a shadow stack at a probed call";
  }
  return std::nullopt;
}

}  // namespace sdt
