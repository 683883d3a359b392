// x86 operands, in AT&T syntax and in the Intel syntax of -masm=intel.
#include <strings.h>

#include <algorithm>
#include <bit>

#include "arch/operand_syntax.h"
#include "arch/registers.h"
#include "base/text.h"

namespace sdt {
namespace {

bool consume_keyword(std::string_view& text, std::string_view keyword) {
  if (text.size() < keyword.size() ||
      ::strncasecmp(text.data(), keyword.data(), keyword.size()) != 0) {
    return false;
  }
  text = trim(text.substr(keyword.size()));
  return true;
}

// Takes "DWORD PTR" and its like.
bool consume_size_keyword(std::string_view& text) {
  std::string_view rest = text.substr(std::min(text.find(' '), text.size()));
  if (!consume_keyword(rest, " ptr ")) return false;
  text = rest;
  return true;
}

void read_segment(OperandReader& reader, std::string_view& text, Address& address) {
  const auto colon = text.find(':');
  if (colon == std::string_view::npos) return;
  std::string_view segment = text.substr(0, colon);
  text = trim(text.substr(colon + 1));
  consume(segment, "%");
  if (segment == (reader.machine().arch == Arch::x86_64 ? "fs" : "gs")) {
    address.anchor = Address::Anchor::thread_pointer;
  } else if (segment != "ds") {
    reader.fail("its segment's base is not known");
  }
}

void set_index(OperandReader& reader, std::string_view index, std::string_view scale,
               Address& address) {
  const std::int64_t factor = scale.empty() ? 1 : reader.read_number(scale);
  if (address.index || factor < 0 || factor > UINT8_MAX) reader.fail();
  const Register scaled = reader.read_register(index);
  if (factor == 0) return;
  address.index = scaled;
  address.scale = static_cast<std::uint8_t>(factor);
}

Location finish_memory(OperandReader& reader, const Address& address, bool is_rip_relative) {
  // With a symbol, %rip only says how the assembler would have encoded the address.
  if (is_rip_relative && address.anchor != Address::Anchor::module) {
    return reader.fail("it is relative to an instruction that was never assembled");
  }
  return InMemory{address};
}

Location parse_intel(OperandReader& reader, std::string_view text) {
  if (reader.is_register(text)) return reader.read_register(text);
  if (parse_operand_number(text)) return reader.read_immediate(text);
  if (consume_keyword(text, "offset ")) {
    consume_keyword(text, "flat:");
    return reader.read_immediate(text);
  }
  consume_size_keyword(text);
  Address address;
  read_segment(reader, text, address);
  const Grouped group = split_last_group(text, '[', ']').value_or(Grouped{.before = text});
  reader.add_sum(group.before, address);
  bool is_rip_relative = false;
  for_each_term(group.inside, [&](std::string_view term, bool negated) {
    const auto factors = split(term, '*');
    const bool names_register = factors.size() == 2 || term == "rip" || reader.is_register(term);
    if (!names_register) {
      reader.add_sum((negated ? "-" : "+") + std::string(term), address);
    } else if (negated) {
      reader.fail();
    } else if (factors.size() == 2) {
      const std::size_t index = reader.is_register(factors[0]) ? 0 : 1;
      set_index(reader, factors[index], factors[1 - index], address);
    } else if (term == "rip") {
      is_rip_relative = true;
    } else if (address.base) {
      set_index(reader, term, "", address);
    } else {
      address.base = reader.read_register(term);
    }
  });
  if (!is_encodable(address, reader.machine())) return reader.fail();
  return finish_memory(reader, address, is_rip_relative);
}

}  // namespace

Location parse_att_operand(OperandReader& reader, std::string_view text) {
  if (consume(text, "$")) {
    const auto group = split_last_group(text, '(', ')');
    return reader.read_immediate(group && group->before.empty() ? group->inside : text);
  }
  if (text.starts_with('%') && text.find(':') == std::string_view::npos) {
    return reader.read_register(text);
  }
  Address address;
  read_segment(reader, text, address);
  bool is_rip_relative = false;
  if (const auto group = split_last_group(text, '(', ')')) {
    auto parts = split(group->inside, ',');
    if (parts.empty() || parts.size() > 3) return reader.fail();
    parts.resize(3);
    is_rip_relative = trim(parts[0]) == "%rip";
    if (!is_rip_relative && !trim(parts[0]).empty()) address.base = reader.read_register(parts[0]);
    if (!parts[1].empty()) set_index(reader, parts[1], parts[2], address);
    text = group->before;
  }
  reader.add_sum(text, address);
  return finish_memory(reader, address, is_rip_relative);
}

// In 64-bit code, an address of 32-bit registers has 32 bits.
bool is_encodable(const Address& address, Machine machine) {
  const std::uint8_t width = address.base    ? address.base->width
                             : address.index ? address.index->width
                                             : machine.word_size;
  const bool is_narrow = width == 4 && address.anchor == Address::Anchor::none;
  return (width == machine.word_size || is_narrow) &&
         (!address.index || address.index->width == width) && address.scale <= 8 &&
         std::has_single_bit(address.scale);
}

X86Dialect x86_dialect(Machine machine, std::string_view operand) {
  if (operand.find('%') != std::string_view::npos ||
      operand.substr(std::min(operand.find_first_not_of("(+-~!"), operand.size()))
          .starts_with('$')) {
    return X86Dialect::att;
  }
  const bool is_intel = operand.ends_with(']') || find_register(machine, operand) ||
                        is_vector_register(machine, operand) || consume_size_keyword(operand) ||
                        consume_keyword(operand, "offset ");
  return is_intel ? X86Dialect::intel : X86Dialect::unknown;
}

Location parse_x86_operand(OperandReader& reader, std::string_view text, X86Dialect dialect,
                           Type type) {
  const auto number = dialect == X86Dialect::unknown ? parse_operand_number(text) : std::nullopt;
  if (!number && dialect == X86Dialect::intel) return parse_intel(reader, text);
  if (!number) {
    OperandReader plain = reader;
    Location location = parse_att_operand(plain, text);
    const auto* stored = std::get_if<InMemory>(&location);
    if (!plain.has_failed() && (!stored || is_encodable(stored->address, reader.machine())))
      return location;
    // "total+8(%rip)" with no such symbol fails as an expression too, and for the same reason.
    return parse_att_expression(reader, text, type);
  }
  // A bare number is a constant in one syntax and an address in the other.
  constexpr std::int64_t kLowestMappable = 65536;
  if (*number < kLowestMappable) return reader.read_immediate(text);
  return reader.fail("it may be a constant in Intel syntax or an address in AT&T syntax");
}

}  // namespace sdt
