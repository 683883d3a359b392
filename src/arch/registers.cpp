#include "arch/registers.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/text.h"

namespace sdt {
namespace {

// "r7" -> 7 for the prefix "r", if that is below `count`.
std::optional<unsigned> register_number(std::string_view name, std::string_view prefix,
                                        unsigned count) {
  const auto number = consume(name, prefix) ? parse_unsigned(name) : std::nullopt;
  return number && *number < count ? std::optional<unsigned>(*number) : std::nullopt;
}

// Register::name is a view, so the names that are made up must live for good.
std::vector<std::string> numbered_names(const std::string& prefix) {
  std::vector<std::string> names(32);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = prefix + std::to_string(i);
  return names;
}

std::string_view r_name(unsigned number) {
  static const auto names = numbered_names("r");
  return names[number];
}

std::optional<Register> x86_register(std::string_view name) {
  static constexpr std::array<std::array<std::string_view, 5>, 8> kSpellings = {{
      {"ax", "rax", "eax", "al", "ah"},
      {"bx", "rbx", "ebx", "bl", "bh"},
      {"cx", "rcx", "ecx", "cl", "ch"},
      {"dx", "rdx", "edx", "dl", "dh"},
      {"si", "rsi", "esi", "sil"},
      {"di", "rdi", "edi", "dil"},
      {"bp", "rbp", "ebp", "bpl"},
      {"sp", "rsp", "esp", "spl"},
  }};
  static constexpr std::array<std::uint8_t, 5> kWidths = {2, 8, 4, 1, 1};
  if (name.empty()) return std::nullopt;
  for (const auto& spellings : kSpellings) {
    const std::size_t form =
        std::find(spellings.begin(), spellings.end(), name) - spellings.begin();
    if (form == spellings.size()) continue;
    return Register{spellings[0], kWidths[form], static_cast<std::uint8_t>(form == 4 ? 8 : 0)};
  }
  const char suffix = name.back();
  const std::uint8_t width = suffix == 'd'                    ? 4
                             : suffix == 'w'                  ? 2
                             : suffix == 'b' || suffix == 'l' ? 1
                                                              : 8;
  if (width < 8) name.remove_suffix(1);
  const auto number = register_number(name, "r", 16);
  if (!number || *number < 8) return std::nullopt;
  return Register{r_name(*number), width};
}

std::optional<Register> aarch64_register(std::string_view name) {
  static const auto names = numbered_names("x");
  if (const auto number = register_number(name, "x", 31)) return Register{names[*number], 8};
  if (const auto number = register_number(name, "w", 31)) return Register{names[*number], 4};
  if (name == "fp") return Register{names[29], 8};
  if (name == "lr") return Register{names[30], 8};
  if (name == "sp") return Register{"sp", 8};
  return std::nullopt;
}

std::optional<Register> arm_register(std::string_view name) {
  // The program counter is left out: an operand means its value at another instruction.
  static constexpr std::array<std::string_view, 6> kFromR9 = {"sb", "sl", "fp", "ip", "sp", "lr"};
  unsigned number = std::find(kFromR9.begin(), kFromR9.end(), name) - kFromR9.begin() + 9;
  number = register_number(name, "r", 15).value_or(number);
  if (number >= 15) return std::nullopt;
  return Register{number <= 10 ? r_name(number) : kFromR9[number - 9], 4};
}

std::optional<Register> riscv_register(std::string_view name, std::uint8_t width) {
  static constexpr std::array<std::string_view, 32> kNames = {
      "",   "ra", "sp", "gp", "tp",  "t0",  "t1", "t2", "s0", "s1", "a0",
      "a1", "a2", "a3", "a4", "a5",  "a6",  "a7", "s2", "s3", "s4", "s5",
      "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6"};
  unsigned number =
      std::find(kNames.begin(), kNames.end(), name == "fp" ? "s0" : name) - kNames.begin();
  number = register_number(name, "x", 32).value_or(number);
  if (number == 0 || number >= 32) return std::nullopt;
  return Register{kNames[number], width};
}

std::optional<Register> powerpc_register(std::string_view name, std::uint8_t width) {
  static const auto names = numbered_names("gpr");
  consume(name, "r");
  const auto number = register_number(name, "", 32);
  if (!number) return std::nullopt;
  return Register{names[*number], width};
}

}  // namespace

std::optional<Register> find_register(Machine machine, std::string_view name) {
  switch (machine.arch) {
    case Arch::x86_64:
      return x86_register(name);
    case Arch::x86_32:
      return name.starts_with('r') ? std::nullopt : x86_register(name);
    case Arch::aarch64:
      return aarch64_register(name);
    case Arch::arm:
      return arm_register(name);
    case Arch::riscv:
      return riscv_register(name, machine.word_size);
    case Arch::powerpc:
      return powerpc_register(name, machine.word_size);
    case Arch::s390:
      if (const auto number = register_number(name, "r", 16)) {
        return Register{r_name(*number), machine.word_size};
      }
      break;
    case Arch::other:
      break;
  }
  return std::nullopt;
}

bool is_vector_register(Machine machine, std::string_view name) {
  const auto has_prefix = [&](std::initializer_list<std::string_view> prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(), [&](std::string_view prefix) {
      return register_number(name, prefix, 64).has_value();
    });
  };
  switch (machine.arch) {
    case Arch::x86_64:
    case Arch::x86_32:
      return has_prefix({"xmm", "ymm", "zmm", "mm"}) || name == "st" || name.starts_with("st(");
    case Arch::aarch64:
    case Arch::arm:
      return has_prefix({"v", "q", "d", "s", "h", "b"});
    default:
      return has_prefix({"f", "fa", "fs", "ft", "v", "vs"});
  }
}

}  // namespace sdt
