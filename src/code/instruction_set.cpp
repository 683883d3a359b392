#include "code/instruction_set.h"

namespace sdt {

const InstructionSet& instruction_set_of(Machine machine) {
  return machine.arch == Arch::aarch64 ? aarch64::instruction_set() : x86_64::instruction_set();
}

}  // namespace sdt
