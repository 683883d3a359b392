// Any text as a note's argument string, on every architecture.
#include "arch/operands.h"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sdt;
  const SymbolLookup lookup = [](std::string_view name, std::string_view modifier) {
    return SymbolValue{static_cast<std::int64_t>(name.size()), modifier.empty()};
  };
  for (const Machine machine :
       {Machine{Arch::x86_64, 8}, Machine{Arch::x86_32, 4}, Machine{Arch::aarch64, 8},
        Machine{Arch::arm, 4}, Machine{Arch::riscv, 8}, Machine{Arch::powerpc, 8},
        Machine{Arch::s390, 8}}) {
    for (const Argument& arg : parse_operands(machine, as_text({data, size}), lookup)) {
      const auto* const source = std::get_if<Register>(&arg.location);
      if (source != nullptr && (source->name.empty() || source->width < arg.type.size))
        std::abort();
    }
  }
  return 0;
}
