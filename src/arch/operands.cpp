#include "arch/operands.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

#include "arch/operand_syntax.h"
#include "arch/processor.h"
#include "arch/registers.h"
#include "base/byte_reader.h"
#include "base/text.h"

namespace sdt {
namespace {

constexpr std::size_t kLongestOperand = 4096;

// The "-4@" or "8f@" before an operand.
struct SizePrefix {
  std::uint64_t size = 0;
  bool is_signed = false;
  bool is_float = false;
  std::string_view operand;
};

std::optional<SizePrefix> read_size_prefix(std::string_view spec) {
  SizePrefix prefix{.is_signed = consume(spec, "-")};
  const auto [end, error] = std::from_chars(spec.data(), spec.data() + spec.size(), prefix.size);
  spec.remove_prefix(end - spec.data());
  prefix.is_float = consume(spec, "f");
  if (error != std::errc() || !consume(spec, "@")) return std::nullopt;
  prefix.operand = trim(spec);
  return prefix;
}

// Operands hold spaces of their own: "[sp, 8]", "DWORD PTR 8[rax]".
bool continues_operand(std::string_view so_far, std::string_view rest) {
  if (read_size_prefix(rest)) return false;
  const auto count = [&](char c) { return std::count(so_far.begin(), so_far.end(), c); };
  if (count('[') > count(']') || count('(') > count(')')) return true;
  for (const std::string_view word : {"PTR", "ptr"}) {
    if (so_far.ends_with(word) || rest.starts_with(word)) return true;
  }
  return so_far.ends_with("OFFSET") || so_far.ends_with("offset") ||
         std::string_view("@,+-*:/%&|^<>=!~").find(so_far.back()) != std::string_view::npos ||
         std::string_view(",+*/&|^<>=").find(rest.front()) != std::string_view::npos ||
         rest.starts_with("- ") || rest.starts_with("% ") || rest.starts_with("!=");
}

// Takes the first spec off `text`, which is trimmed and not empty.
std::string_view take_spec(std::string_view& text) {
  std::size_t end = 0;
  std::string_view rest = text;
  do {
    end = std::min(text.find(' ', text.size() - rest.size()), text.size());
    rest = trim(text.substr(end));
  } while (!rest.empty() && end <= kLongestOperand && continues_operand(text.substr(0, end), rest));
  return std::exchange(text, rest).substr(0, end);
}

// ARM compilers write a floating-point constant as "#2.5e+0".
std::optional<Constant> read_float_literal(const SizePrefix& prefix) {
  std::string_view text = prefix.operand;
  if (!prefix.is_float || text.find('.') == std::string_view::npos) return std::nullopt;
  consume(text, "#");
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  if (prefix.size == 4) return Constant{std::bit_cast<std::uint32_t>(static_cast<float>(value))};
  return Constant{std::bit_cast<std::uint64_t>(value)};
}

Location read_location(OperandReader reader, const SizePrefix& prefix, X86Dialect dialect,
                       Type type) {
  if (prefix.operand.empty() || prefix.operand.size() > kLongestOperand) {
    return Unavailable{"its form is not known"};
  }
  if (prefix.size > 8 || !std::has_single_bit(prefix.size) ||
      (prefix.is_float && prefix.size < 4)) {
    return Unavailable{fmt::format("values of {} bytes cannot be read", prefix.size)};
  }
  if (const auto literal = read_float_literal(prefix)) return *literal;
  switch (reader.machine().arch) {
    case Arch::x86_64:
    case Arch::x86_32:
      return reader.result(parse_x86_operand(reader, prefix.operand, dialect, type));
    case Arch::aarch64:
    case Arch::arm:
      return reader.result(parse_arm_operand(reader, prefix.operand));
    case Arch::riscv:
    case Arch::powerpc:
    case Arch::s390:
      return reader.result(parse_displaced_operand(reader, prefix.operand));
    case Arch::other:
      break;
  }
  return Unavailable{"this architecture's operands are not known"};
}

// Makes the location and the size agree, so that a reader needs to look at the size alone.
void fit_to_size(Machine machine, Argument& arg) {
  if (auto* constant = std::get_if<Constant>(&arg.location)) {
    constant->value = extend(constant->value, arg.type.size, arg.type.is_signed);
  }
  const auto* const source = std::get_if<Register>(&arg.location);
  if (source == nullptr || source->width >= arg.type.size) return;
  if (arg.type.size > machine.word_size || arg.type.kind == Kind::floating) {
    arg.location = Unavailable{"the note names only half of a register pair"};
  } else {
    arg.type.size = source->width;
  }
}

void note_vector_register(Machine machine, std::string_view operand, Argument& arg) {
  auto* missing = std::get_if<Unavailable>(&arg.location);
  const Processor* processor = find_processor(machine);
  consume(operand, "%");
  if (missing == nullptr || processor == nullptr || !is_vector_register(machine, operand) ||
      arg.type.size > 8 || (machine.arch == Arch::x86_64 && !operand.starts_with("xmm"))) {
    return;
  }
  const auto number = parse_unsigned(operand.substr(operand.find_first_of("0123456789")));
  if (number && *number < processor->vector_count) missing->vector_register = number;
}

// Early headers wrote no size: such an operand is a signed word.
SizePrefix size_prefix_or_word(Machine machine, std::string_view spec) {
  return read_size_prefix(spec).value_or(SizePrefix{machine.word_size, true, false, spec});
}

// One operand that shows its syntax settles it for the whole note.
X86Dialect note_dialect(Machine machine, const std::vector<Argument>& args) {
  for (const Argument& arg : args) {
    const auto dialect = x86_dialect(machine, size_prefix_or_word(machine, arg.spec).operand);
    if (dialect != X86Dialect::unknown) return dialect;
  }
  return X86Dialect::unknown;
}

}  // namespace

std::vector<Argument> parse_operands(Machine machine, std::string_view text,
                                     const SymbolLookup& lookup) {
  std::vector<Argument> args;
  args.reserve(std::min<std::size_t>(std::count(text.begin(), text.end(), '@'), kMostArguments));
  // A lone colon is how some early headers said "no arguments".
  for (text = trim(text); !text.empty() && text != ":" && args.size() <= kMostArguments;) {
    args.emplace_back().spec = take_spec(text);
  }
  const X86Dialect dialect = note_dialect(machine, args);
  for (Argument& arg : args) {
    const SizePrefix prefix = size_prefix_or_word(machine, arg.spec);
    arg.type = {.kind = prefix.is_float ? Kind::floating : Kind::integer,
                .size = static_cast<std::uint8_t>(std::min<std::uint64_t>(prefix.size, 255)),
                .is_signed = prefix.is_signed && !prefix.is_float};
    arg.location = read_location(OperandReader(machine, lookup), prefix, dialect, arg.type);
    fit_to_size(machine, arg);
    note_vector_register(machine, prefix.operand, arg);
  }
  return args;
}

}  // namespace sdt
