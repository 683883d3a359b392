// The groups and their fields are those of "A64 instruction set encoding" in Arm's manual.
#include "arch/aarch64/code/effects.h"

#include <initializer_list>

namespace sdt::aarch64 {
namespace {

RegisterSet set_of(std::initializer_list<unsigned> numbers) {
  RegisterSet set;
  for (const unsigned number : numbers) set.set(number);
  return set.reset(kZero);
}

Effects of(std::initializer_list<unsigned> writes, std::initializer_list<unsigned> reads) {
  return {set_of(reads), set_of(writes)};
}

Effects with_immediate(Code code) {
  const unsigned to = code.general(0);
  switch (code.field(23, 3)) {
    case 2:
    case 3:  // add, sub
      return of({code.has(29) ? to : code.base(0)}, {code.base(5)});
    case 4:  // and, orr, eor
      return of({code.field(29, 2) == 3 ? to : code.base(0)}, {code.general(5)});
    case 5:  // movk keeps the rest
      return of({to}, {code.field(29, 2) == 3 ? to : unsigned{kZero}});
    case 6:  // so does bfm
      return of({to}, {code.general(5), code.field(29, 2) == 1 ? to : unsigned{kZero}});
    case 7:  // extr
      return of({to}, {code.general(5), code.general(16)});
    default:  // adr, adrp
      return of({to}, {});
  }
}

Effects with_registers(Code code) {
  const unsigned to = code.general(0);
  const unsigned left = code.general(5);
  const unsigned right = code.general(16);
  if (code.is(0x1f200000, 0x0b200000))  // add or sub with an extension
    return of({code.has(29) ? to : code.base(0)}, {code.base(5), right});
  if (code.is(0x1fe00000, 0x1a400000)) return of({}, {left, code.has(11) ? left : right});  // ccmp
  if (code.is(0x5fe00000, 0x5ac00000)) return of({to}, {left});  // one source
  if (code.is(0x1f000000, 0x1b000000)) return of({to}, {left, right, code.general(10)});
  return of({to}, {left, right});
}

Effects with_memory(Code code) {
  const unsigned base = code.base(5);
  if (const auto transfer = as_transfer(code)) {
    Effects effects = of({transfer->writeback != 0 ? base : unsigned{kZero}},
                         {base, transfer->index.value_or(kZero)});
    (transfer->is_load ? effects.writes : effects.reads) |=
        set_of({transfer->first, transfer->second.value_or(kZero)});
    return effects;
  }
  const unsigned value = code.general(0);
  const unsigned other = code.general(16);
  if (code.is_literal_load()) return of({code.has(26) ? code.vector(0) : value}, {});
  if (code.has(26)) {  // up to four vectors
    Effects effects = of({code.has(23) ? base : unsigned{kZero}}, {base});
    for (unsigned i = 0; i < 4; ++i)
      (code.has(22) ? effects.writes : effects.reads).set(kV0 + (code.field(0, 5) + i) % 32);
    return effects;
  }
  if (code.is(0x3fa00000, 0x08a00000)) return of({other}, {base, other, value});  // cas
  if (code.is(0x3f000000, 0x08000000)) {  // exclusive or ordered
    return code.has(22) ? of({value, code.general(10)}, {base})
                        : of({other}, {base, value, code.general(10)});
  }
  if (code.is(0x3f200c00, 0x38200000)) return of({value}, {base, other});  // atomic
  if (code.is(0xfec00000, 0xf8800000) && !code.is(0x01200400, 0x00200400))
    return of({}, {base});  // prfm
  return of({value, code.has(10) ? base : unsigned{kZero}}, {base, value});
}

Effects with_vectors(Code code) {
  const Effects from_general = of({code.vector(0)}, {code.general(5)});
  const Effects to_general = of({code.general(0)}, {code.vector(5)});
  if (code.is(0x5f20fc00, 0x1e200000) || code.is(0x5f200000, 0x1e000000)) {  // conversions
    const unsigned opcode = code.field(16, 3);
    return opcode == 2 || opcode == 3 || opcode == 7 ? from_general : to_general;
  }
  if (code.is(0xbfe0ec00, 0x0e000c00)) return from_general;                // dup, ins
  if (code.is(0xbfe0ec00, 0x0e002c00)) return to_general;                  // smov, umov
  if (code.is(0x9ff80400, 0x0f000400) || code.is(0x5f201c00, 0x1e201000))  // constants
    return of({code.vector(0)}, {});
  if (code.is(0x5f203c00, 0x1e202000) || code.is(0x5f200c00, 0x1e200400))  // comparisons
    return of({}, {code.vector(5), code.vector(16)});
  const bool has_two =
      code.has(21) ? code.has(10) || code.is(0x5f000800, 0x1e000800) : code.has(24);
  return of({code.vector(0)}, {code.vector(5), code.vector(has_two ? 16 : 5)});
}

Effects with_control(Code code) {
  if (code.is_zero_branch() || code.is_bit_branch()) return of({}, {code.general(0)});
  if (code.is_call()) return of({kLink}, {});
  if (code.is_through_register())
    return of({code.is_call_through_register() ? kLink : kZero}, {code.general(5)});
  if (code.is_exception()) return of({0}, {0, 1, 2, 3, 4, 5, kResultAddress});
  if (!code.is(0xffc00000, 0xd5000000)) return {};
  return code.has(21) ? of({code.general(0)}, {}) : of({}, {code.general(0)});  // mrs, msr
}

std::optional<Transfer> as_pair(Code code) {
  const unsigned kind = code.field(30, 2);
  const bool is_vector = code.has(26);
  if (kind == 3 || (kind == 1 && !is_vector && !code.has(22))) return std::nullopt;
  const unsigned size = is_vector ? 4U << kind : kind == 2 ? 8 : 4;
  const std::int64_t amount = code.signed_field(15, 7) * size;
  return Transfer{.is_load = code.has(22),
                  .is_signed = kind == 1 && !is_vector,
                  .size = size,
                  .first = is_vector ? code.vector(0) : code.general(0),
                  .second = is_vector ? code.vector(10) : code.general(10),
                  .base = code.base(5),
                  .offset = code.field(23, 2) == 1 ? 0 : amount,
                  .writeback = code.has(23) ? amount : 0};
}

}  // namespace

Effects effects_of(Code code) {
  if (code.is(0x1c000000, 0x10000000)) return with_immediate(code);
  if (code.is(0x0e000000, 0x0a000000)) return with_registers(code);
  if (code.is(0x0a000000, 0x08000000)) return with_memory(code);
  if (code.is(0x0e000000, 0x0e000000)) return with_vectors(code);
  if (code.is(0x1c000000, 0x14000000)) return with_control(code);
  if (code.is(0xffa0f800, 0x04205000)) return of({code.base(0)}, {code.base(16)});  // addvl, addpl
  return of({code.general(0), code.vector(0)}, {});  // the rest of SVE and SME
}

std::optional<Transfer> as_transfer(Code code) {
  if (code.is(0x3a000000, 0x28000000)) return as_pair(code);
  const bool is_vector = code.has(26);
  if (!code.is(0x3a000000, 0x38000000) || (!is_vector && code.field(30, 2) == 3 && code.has(23)))
    return std::nullopt;
  Transfer transfer{.is_load = is_vector ? code.has(22) : code.field(22, 2) != 0,
                    .is_signed = !is_vector && code.has(23),
                    .size = is_vector && code.has(23) ? 16 : 1U << code.field(30, 2),
                    .first = is_vector ? code.vector(0) : code.general(0),
                    .base = code.base(5)};
  const unsigned mode = code.field(10, 2);
  if (code.has(24)) {
    transfer.offset = std::int64_t{code.field(10, 12)} * transfer.size;
  } else if (!code.has(21)) {
    transfer.offset = mode == 1 ? 0 : code.signed_field(12, 9);
    transfer.writeback = code.has(10) ? code.signed_field(12, 9) : 0;
  } else if (mode == 2) {
    transfer.index = code.general(16);
    transfer.scales_index = code.has(12) || transfer.size == 1;
  } else {
    return std::nullopt;
  }
  return transfer;
}

std::optional<Copy> as_copy(Code code) {
  const unsigned width = code.has(31) ? 8 : 4;
  const unsigned to = code.general(0);
  if (code.is(0x3f800000, 0x11000000)) {  // add, sub
    const std::int64_t amount = std::int64_t{code.field(10, 12)} << (code.has(22) ? 12 : 0);
    return Copy{code.base(0), code.base(5), width, code.has(30) ? -amount : amount};
  }
  if (code.is(0x7fe0ffe0, 0x2a0003e0)) return Copy{to, code.general(16), width};  // mov
  if (code.is(0x3f800000, 0x12800000)) {                                          // movz, movn
    const std::uint64_t number = std::uint64_t{code.field(5, 16)} << 16 * code.field(21, 2);
    return Copy{to, kZero, width, static_cast<std::int64_t>(code.has(30) ? number : ~number)};
  }
  // sxtb to uxtw, and an `and` with low bits. One bit alone is how Clang stores a bool.
  const unsigned bits = code.field(10, 6) + 1;
  const bool keeps_low_bits = code.is(0x3fbf0000, 0x13000000) || code.is(0x7fbf0000, 0x12000000);
  if (keeps_low_bits && (bits == 1 || bits == 8 || bits == 16 || bits == 32))
    return Copy{to, code.general(5), (bits + 7) / 8};
  if (code.is(0xffbffc00, 0x1e204000))
    return Copy{code.vector(0), code.vector(5), code.has(22) ? 8U : 4U};         // fmov
  if (code.is(0xbfe0fc00, 0x0ea01c00) && code.field(5, 5) == code.field(16, 5))  // mov of vectors
    return Copy{code.vector(0), code.vector(5), code.has(30) ? 16U : 8U};
  if (code.is(0x7fbffc00, 0x1e260000))
    return Copy{to, code.vector(5), width};  // fmov between kinds
  if (code.is(0x7fbffc00, 0x1e270000)) return Copy{code.vector(0), code.general(5), width};
  return std::nullopt;
}

std::optional<std::int64_t> growth_of(Code code) {
  if (!effects_of(code).writes[kSp]) return 0;
  if (const auto transfer = as_transfer(code)) return -transfer->writeback;
  const auto copy = as_copy(code);
  return copy && copy->from == kSp && copy->size == 8 ? std::optional(-copy->plus) : std::nullopt;
}

}  // namespace sdt::aarch64
