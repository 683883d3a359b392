#include "arch/operand_syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "arch/registers.h"
#include "base/text.h"

namespace sdt {
namespace {

std::string_view register_name(std::string_view text) {
  text = trim(text);
  consume(text, "%");
  return text;
}

bool is_symbol_name(std::string_view text) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '$' || c >= 0x80;
  };
  // "$2" in "$1+$2" is another immediate.
  return !text.empty() && !(text[0] == '$' && parse_operand_number(text.substr(1))) &&
         std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
         std::all_of(text.begin(), text.end(), is_allowed);
}

}  // namespace

std::optional<std::int64_t> parse_operand_number(std::string_view text) {
  text = trim(text);
  const bool negated = consume(text, "-");
  const int base = consume(text, "0x") || consume(text, "0X") ? 16 : text.starts_with('0') ? 8 : 10;
  const auto magnitude = parse_unsigned(text, base);
  if (!magnitude) return std::nullopt;
  return static_cast<std::int64_t>(negated ? 0 - *magnitude : *magnitude);
}

void for_each_term(std::string_view sum, const std::function<void(std::string_view, bool)>& each) {
  for (sum = trim(sum); !sum.empty();) {
    bool negated = false;
    while (sum.starts_with('+') || sum.starts_with('-')) {
      negated = negated != sum.starts_with('-');
      sum = trim(sum.substr(1));
    }
    const std::string_view term = sum.substr(0, sum.find_first_of("+-"));
    sum.remove_prefix(term.size());
    each(trim(term), negated);
  }
}

std::optional<Grouped> split_last_group(std::string_view text, char open, char close) {
  const auto start = text.rfind(open);
  if (!text.ends_with(close) || start == std::string_view::npos) return std::nullopt;
  return Grouped{trim(text.substr(0, start)), text.substr(start + 1, text.size() - start - 2)};
}

bool OperandReader::is_register(std::string_view text) const {
  const std::string_view name = register_name(text);
  return find_register(machine_, name) || is_vector_register(machine_, name);
}

Register OperandReader::read_register(std::string_view text) {
  const std::string_view name = register_name(text);
  if (const auto found = find_register(machine_, name)) return *found;
  fail(is_vector_register(machine_, name)
           ? fmt::format("a probe cannot read the floating-point or vector register {}", name)
           : fmt::format("'{}' is not a register that a probe can read", name));
  return {};
}

std::int64_t OperandReader::read_number(std::string_view text) {
  const auto number = parse_operand_number(text);
  if (!number) fail();
  return number.value_or(0);
}

void OperandReader::add_sum(std::string_view text, Address& address) {
  for_each_term(text,
                [&](std::string_view term, bool negated) { add_term(term, negated, address); });
}

void OperandReader::add_term(std::string_view term, bool negated, Address& address) {
  std::uint64_t value = 0;
  const std::string_view name = term.substr(0, term.find('@'));
  if (!is_symbol_name(name)) {
    value = read_number(term);
  } else {
    auto found = lookup_(name, term.substr(std::min(term.size(), name.size() + 1)));
    if (auto* missing = std::get_if<Unavailable>(&found)) {
      fail(std::move(missing->reason));
      return;
    }
    const SymbolValue symbol = std::get<SymbolValue>(found);
    if (symbol.is_address && (negated || address.anchor != Address::Anchor::none)) fail();
    if (symbol.is_address) address.anchor = Address::Anchor::module;
    value = symbol.value;
  }
  address.displacement =
      static_cast<std::int64_t>(address.displacement + (negated ? 0 - value : value));
}

Location OperandReader::read_immediate(std::string_view text) {
  if (trim(text).empty()) return fail();
  Address sum;
  add_sum(text, sum);
  if (sum.anchor == Address::Anchor::module) return AddressOf{sum};
  return Constant{static_cast<std::uint64_t>(sum.displacement)};
}

Location OperandReader::fail(std::string reason) {
  if (!failure_) failure_ = std::move(reason);
  return Unavailable{};
}

Location OperandReader::result(Location location) const {
  return failure_ ? Unavailable{*failure_} : std::move(location);
}

}  // namespace sdt
