// The fields of an A64 instruction, and the few forms that more than one part of sdt must know.
#pragma once

#include <cstdint>
#include <optional>

#include "base/byte_reader.h"
#include "site/condition.h"

namespace sdt::aarch64 {

// By their DWARF numbers. The zero register has none, and gets one that is free.
enum RegisterNumber : std::uint8_t {
  kResultAddress = 8,  // of a result in memory; also a system call's number
  kScratch = 16,       // which a linker's veneer may change at any call
  kGoroutine = 28,
  kFramePointer = 29,
  kLink = 30,
  kSp = 31,
  kZero = 33,
  kV0 = 64,
  kRegisterCount = 96,
};

constexpr std::uint32_t kNop = 0xd503201f;
constexpr std::uint32_t kReturn = 0xd65f03c0;
constexpr std::uint32_t kSystemCall = 0xd4000001;
constexpr std::int64_t kBranchReach = 128 << 20;

// By their numbers in a `b.cond`.
inline constexpr Condition kFlagConditions[] = {
    Condition::e, Condition::ne, Condition::ae,     Condition::b,     Condition::s,  Condition::ns,
    Condition::o, Condition::no, Condition::a,      Condition::be,    Condition::ge, Condition::l,
    Condition::g, Condition::le, Condition::always, Condition::always};

struct Code {
  std::uint32_t bits = 0;

  // A `udf #0` past the end.
  static Code at(Bytes bytes, std::uint64_t offset = 0) {
    if (bytes.size() < 4 || offset > bytes.size() - 4) return {};
    return {static_cast<std::uint32_t>(ByteReader(bytes.subspan(offset)).number(4))};
  }

  [[nodiscard]] constexpr bool is(std::uint32_t mask, std::uint32_t value) const {
    return (bits & mask) == value;
  }
  [[nodiscard]] constexpr unsigned field(unsigned low, unsigned count = 1) const {
    return bits >> low & ((1U << count) - 1);
  }
  [[nodiscard]] constexpr bool has(unsigned bit) const { return field(bit) != 0; }
  [[nodiscard]] constexpr std::int64_t signed_field(unsigned low, unsigned count) const {
    return static_cast<std::int32_t>(bits << (32 - low - count)) >> (32 - count);
  }
  // A register field, where 31 means the zero register, and where it means the stack pointer.
  [[nodiscard]] constexpr unsigned general(unsigned low) const {
    return field(low, 5) != 31 ? field(low, 5) : unsigned{kZero};
  }
  [[nodiscard]] constexpr unsigned base(unsigned low) const { return field(low, 5); }
  [[nodiscard]] constexpr unsigned vector(unsigned low) const { return kV0 + field(low, 5); }

  [[nodiscard]] constexpr bool is_jump() const { return is(0xfc000000, 0x14000000); }
  [[nodiscard]] constexpr bool is_call() const { return is(0xfc000000, 0x94000000); }
  [[nodiscard]] constexpr bool is_flag_branch() const { return is(0xff000000, 0x54000000); }
  [[nodiscard]] constexpr bool is_zero_branch() const { return is(0x7e000000, 0x34000000); }
  [[nodiscard]] constexpr bool is_bit_branch() const { return is(0x7e000000, 0x36000000); }
  [[nodiscard]] constexpr bool is_conditional() const {
    return is_flag_branch() || is_zero_branch() || is_bit_branch();
  }
  // br, blr and ret, with or without pointer authentication.
  [[nodiscard]] constexpr bool is_through_register() const { return is(0xfe1f0000, 0xd61f0000); }
  [[nodiscard]] constexpr bool is_call_through_register() const {
    return is_through_register() && field(21, 3) == 1;
  }
  [[nodiscard]] constexpr bool is_adr() const { return is(0x9f000000, 0x10000000); }
  [[nodiscard]] constexpr bool is_adrp() const { return is(0x9f000000, 0x90000000); }
  [[nodiscard]] constexpr bool is_literal_load() const { return is(0x3b000000, 0x18000000); }
  [[nodiscard]] constexpr bool is_hint() const { return is(0xfffff01f, 0xd503201f); }
  [[nodiscard]] constexpr bool is_exception() const { return is(0xff000000, 0xd4000000); }
  // bti, paciasp and pacibsp: on a guarded page, an indirect branch may arrive only at these.
  [[nodiscard]] constexpr bool is_landing_pad() const {
    return is(0xffffff3f, 0xd503241f) || is(0xffffffbf, 0xd503233f);
  }

  // To a branch's target, or to what `adr` or a literal load names. For `adrp`, between the pages.
  [[nodiscard]] constexpr std::optional<std::int64_t> distance() const {
    if (is_jump() || is_call()) return 4 * signed_field(0, 26);
    if (is_flag_branch() || is_zero_branch() || is_literal_load()) return 4 * signed_field(5, 19);
    if (is_bit_branch()) return 4 * signed_field(5, 14);
    if (!is_adr() && !is_adrp()) return std::nullopt;
    return (4 * signed_field(5, 19) + field(29, 2)) * (is_adrp() ? 4096 : 1);
  }
  [[nodiscard]] constexpr std::optional<std::uint64_t> target_from(std::uint64_t address) const {
    const auto away = distance();
    if (!away) return std::nullopt;
    return (is_adrp() ? address & ~std::uint64_t{4095} : address) + *away;
  }
};

constexpr bool can_branch(std::int64_t distance) {
  return distance >= -kBranchReach && distance < kBranchReach;
}

constexpr std::uint32_t jump_by(std::int64_t distance) {
  return 0x14000000 | (static_cast<std::uint32_t>(distance / 4) & 0x3ffffff);
}

// `mov x8, #number`, or the same for w8.
constexpr bool sets_call_number(Code code, std::uint32_t number) {
  return code.is(0x7fffffff, 0x52800000 | number << 5 | kResultAddress);
}

}  // namespace sdt::aarch64
