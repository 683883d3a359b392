// What the operand parsers of all architectures share. Private to this module.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "arch/operands.h"

namespace sdt {

// Reads the parts of one operand. The first part that fails is remembered and makes the whole
// operand unavailable, so a parser needs no check after each step.
class OperandReader {
 public:
  OperandReader(Machine machine, const SymbolLookup& lookup) : machine_(machine), lookup_(lookup) {}

  [[nodiscard]] Machine machine() const { return machine_; }
  [[nodiscard]] bool is_register(std::string_view text) const;

  // With or without its `%`.
  Register read_register(std::string_view text);
  std::int64_t read_number(std::string_view text);
  // Adds a sum of numbers and symbols, such as "8+totals", to `address`.
  void add_sum(std::string_view text, Address& address);
  // A Constant, or the address of a symbol.
  Location read_immediate(std::string_view text);

  [[nodiscard]] bool has_failed() const { return failure_.has_value(); }
  Location fail(std::string reason = "its form is not known");
  // `location`, unless some part failed.
  [[nodiscard]] Location result(Location location) const;

 private:
  void add_term(std::string_view term, bool negated, Address& address);

  Machine machine_;
  const SymbolLookup& lookup_;
  std::optional<std::string> failure_;
};

// With an optional sign; decimal, or hex after 0x.
std::optional<std::int64_t> parse_operand_number(std::string_view text);

// Calls `each(term, negated)` for the terms of "a + b - c".
void for_each_term(std::string_view sum, const std::function<void(std::string_view, bool)>& each);

// "8(a,b)" as "8" and "a,b"; none if `text` does not end in such a group.
struct Grouped {
  std::string_view before;
  std::string_view inside;
};
std::optional<Grouped> split_last_group(std::string_view text, char open, char close);

enum class X86Dialect : std::uint8_t { unknown, att, intel };
X86Dialect x86_dialect(Machine machine, std::string_view operand);

Location parse_x86_operand(OperandReader& reader, std::string_view text, X86Dialect dialect,
                           Type type);
// One register, immediate or memory operand. Its address may be one that no instruction can have.
Location parse_att_operand(OperandReader& reader, std::string_view text);
bool is_encodable(const Address& address, Machine machine);
Location parse_att_expression(OperandReader& reader, std::string_view text, Type type);
// AArch64 and ARM: `[base, offset]`.
Location parse_arm_operand(OperandReader& reader, std::string_view text);
// RISC-V, PowerPC and s390: `offset(base)`.
Location parse_displaced_operand(OperandReader& reader, std::string_view text);

}  // namespace sdt
