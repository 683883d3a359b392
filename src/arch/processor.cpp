#include "arch/processor.h"

#include <algorithm>

namespace sdt {

bool Processor::carries_arguments(unsigned number) const {
  return number - first_vector < kVectorArguments ||
         std::count(argument_registers.begin(), argument_registers.end(), number) != 0;
}

std::optional<std::uint8_t> Processor::number_of(const Register& reg) const {
  const auto found = std::find(register_names.begin(), register_names.end(), reg.name);
  if (found == register_names.end()) return std::nullopt;
  return static_cast<std::uint8_t>(found - register_names.begin());
}

Formula Processor::register_value(std::uint64_t number) const {
  if (number < register_names.size()) return value_at(Register{register_names[number]}, kWord);
  if (!is_vector(number)) return unavailable("it is in a register that a probe cannot read");
  return make_formula(
      {.op = FormulaNode::Op::vector_register, .type = kWord, .number = number - first_vector});
}

const Processor* find_processor(Machine machine) {
  if (machine.word_size != 8 || machine.big_endian) return nullptr;
  if (machine.arch == Arch::x86_64) return &x86_64::processor();
  return machine.arch == Arch::aarch64 ? &aarch64::processor() : nullptr;
}

const Processor& processor_of(Machine machine) {
  const Processor* found = find_processor(machine);
  return found != nullptr ? *found : host_processor();
}

const Processor& host_processor() {
  const Processor* found = find_processor(host_machine());
  return found != nullptr ? *found : x86_64::processor();
}

}  // namespace sdt
