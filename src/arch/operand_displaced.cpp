// Operands of the architectures that write memory as `offset(base)`.
#include "arch/operand_syntax.h"
#include "base/text.h"

namespace sdt {
namespace {

// The register beside `%lo(total)` holds the rest of that same address.
Location symbol_in_memory(OperandReader& reader, std::string_view sum) {
  Address address;
  reader.add_sum(sum, address);
  return address.anchor == Address::Anchor::module ? InMemory{address} : reader.fail();
}

Location parse_riscv(OperandReader& reader, std::string_view text) {
  if (text == "zero" || text == "x0") return Constant{0};
  if (reader.is_register(text)) return reader.read_register(text);
  const auto group = split_last_group(text, '(', ')');
  if (!group) return reader.read_immediate(text);
  if (const auto relocation = split_last_group(group->before, '(', ')')) {
    return relocation->before == "%lo" ? symbol_in_memory(reader, relocation->inside)
                                       : reader.fail("it is thread-local or needs the linker");
  }
  return InMemory{{.displacement = group->before.empty() ? 0 : reader.read_number(group->before),
                   .base = reader.read_register(group->inside)}};
}

// On PowerPC and s390, register 0 in an address stands for the number 0.
std::optional<Register> address_register(OperandReader& reader, std::string_view text) {
  const Register found = reader.read_register(text);
  return found.name == "gpr0" || found.name == "r0" ? std::nullopt : std::optional(found);
}

// Registers are bare numbers here, so constants carry an `i`.
Location parse_powerpc(OperandReader& reader, std::string_view text) {
  if (text.starts_with('i') && parse_operand_number(text.substr(1))) {
    return reader.read_immediate(text.substr(1));
  }
  if (const auto group = split_last_group(text, '(', ')')) {
    for (const std::string_view low_half : {"@toc@l", "@l"}) {
      if (!group->before.ends_with(low_half)) continue;
      return symbol_in_memory(reader,
                              group->before.substr(0, group->before.size() - low_half.size()));
    }
    return InMemory{{.displacement = reader.read_number(group->before),
                     .base = address_register(reader, group->inside)}};
  }
  if (const auto parts = split(text, ','); parts.size() == 2) {
    const auto first = address_register(reader, parts[0]);
    const Register second = reader.read_register(parts[1]);
    return InMemory{first ? Address{.base = first, .index = second} : Address{.base = second}};
  }
  return reader.read_register(text);
}

Location parse_s390(OperandReader& reader, std::string_view text) {
  if (text.starts_with('%')) return reader.read_register(text);
  const auto group = split_last_group(text, '(', ')');
  if (!group) return parse_operand_number(text) ? reader.read_immediate(text) : reader.fail();
  const auto parts = split(group->inside, ',');
  if (parts.empty() || parts.size() > 2) return reader.fail();
  Address address{.displacement = group->before.empty() ? 0 : reader.read_number(group->before),
                  .base = address_register(reader, parts.back())};
  if (parts.size() == 2 && !parts[0].empty()) address.index = address_register(reader, parts[0]);
  return InMemory{address};
}

}  // namespace

Location parse_displaced_operand(OperandReader& reader, std::string_view text) {
  switch (reader.machine().arch) {
    case Arch::riscv:
      return parse_riscv(reader, text);
    case Arch::powerpc:
      return parse_powerpc(reader, text);
    default:
      return parse_s390(reader, text);
  }
}

}  // namespace sdt
