#include "catalog/kernel_hazards.h"

#include "arch/processor.h"
#include "code/instruction_set.h"

namespace sdt {

std::optional<std::string> KernelHazards::problem(const Site& site) const {
  if (module_.has_moved(site.address)) return "the process runs a copy of this code";
  // Function probes have no other engine, so they come with such problems.
  if (is_function_probe(site.kind)) return std::nullopt;
  const Machine machine = module_.file->machine();
  const Bytes code = module_.file->bytes_from(site.address);
  // The kernel takes every site for ARM code, and its four-byte breakpoint would corrupt Thumb.
  if (is_thumb_nop(machine, code))
    return "the kernel cannot probe Thumb code; compile it with -marm";
  if (find_processor(machine) == nullptr) return std::nullopt;
  const InstructionSet& instructions = instruction_set_of(machine);
  Hazard hazard = instructions.decode(code, site.address).value_or(Instruction{}).hazard;
  if (!instructions.inseparable(*module_.file, site.address, site.address + 1).empty())
    hazard = Hazard::inseparable;
  if (restartable_.contain(site.address)) hazard = Hazard::restartable;
  if (hazard == Hazard::none) return std::nullopt;
  const auto problem = probe_problem(hazard, KernelAbilities::running());
  if (!problem) return std::nullopt;
  return std::string(*problem) +
         (hazard == Hazard::five_byte_nop ? "; `sdt-trace --engine inprocess` does not" : "");
}

}  // namespace sdt
