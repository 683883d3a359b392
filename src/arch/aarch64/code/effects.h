// What A64 instructions do with registers and memory.
#pragma once

#include <bitset>
#include <optional>

#include "arch/aarch64/encoding.h"

namespace sdt::aarch64 {

using RegisterSet = std::bitset<kRegisterCount>;

// Where it is in doubt, it names too many. The flags are not among them.
struct Effects {
  RegisterSet reads;
  RegisterSet writes;
};
Effects effects_of(Code code);

// A plain load or store of one register or two.
struct Transfer {
  bool is_load = false;
  bool is_signed = false;
  unsigned size = 0;  // of each
  unsigned first = 0;
  std::optional<unsigned> second;
  unsigned base = 0;
  std::optional<unsigned> index;
  bool scales_index = false;
  std::int64_t offset = 0;
  std::int64_t writeback = 0;  // what it adds to `base`
};
std::optional<Transfer> as_transfer(Code code);

// Puts the low `size` bytes of one register, plus a constant, in another: moves, extensions, and
// sums that set no flags. The source of a constant alone is kZero.
struct Copy {
  unsigned to = 0;
  unsigned from = 0;
  unsigned size = 8;
  std::int64_t plus = 0;
};
std::optional<Copy> as_copy(Code code);

// By how much it lowers the stack pointer; none where that is no constant.
std::optional<std::int64_t> growth_of(Code code);

}  // namespace sdt::aarch64
