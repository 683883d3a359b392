// Where the x86-64 System V calling convention puts a function's arguments and its result.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "elf/prototype.h"
#include "site/signature.h"

namespace sdt {

// How freely the compiler may have changed the way that a function is called.
enum class Linkage : std::uint8_t {
  exported,
  local,  // it may have dropped unused parameters
  clone,  // as in `f.isra.0`: it has
};

struct CallFacts {
  std::optional<Prototype> prototype;
  Linkage linkage = Linkage::exported;
  bool is_go = false;            // then nothing is where System V would have it
  bool may_lack_result = false;  // the compiler may have dropped it, as no caller needs it
  bool is_entry_moved = false;   // past instructions that spare only System V's argument registers
};

// At a place where the return address lies `frame_offset` above the stack pointer. With neither
// a prototype nor a signature, they are the six integer registers.
std::vector<Argument> entry_arguments(const CallFacts& facts, const Signature* signature,
                                      std::int32_t frame_offset);

// `offset`, and `retval` unless the function is known to return nothing. A signature with one
// parameter describes `retval`.
std::vector<Argument> exit_arguments(const CallFacts& facts, const Signature* signature,
                                     std::int64_t offset, bool is_tail_call);

}  // namespace sdt
