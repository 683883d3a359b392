// The places that a calling convention may give to the next value of a call.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "arch/call_place.h"
#include "arch/prototype.h"

namespace sdt {

// What the values so far have taken.
struct CallCursor {
  static constexpr std::int64_t kLost = -1;

  bool is_microsoft = false;
  std::uint8_t integers = 0;  // with Microsoft, registers of both kinds
  std::uint8_t vectors = 0;
  std::int64_t stack = 0;  // or kLost, after a value of unknown size
  auto operator<=>(const CallCursor&) const = default;
};

struct CallMove {
  CallPlace place;  // on the stack, its number too may be kLost
  CallCursor next;
  // The rules do not give it for the type as DWARF describes it. But DWARF leaves out packing and
  // unnamed bit-fields, and compilers depart from the rules.
  bool is_surprise = false;
};

struct PassingCandidate {
  Passing passing;
  bool is_surprise = false;
};

// The type's own passings, and then those among `conceivable` that have room for it.
std::vector<PassingCandidate> candidates_for(const PassedType& type,
                                             std::span<const Passing> conceivable);
CallMove on_stack(CallCursor cursor, std::uint64_t size, std::uint64_t alignment);

}  // namespace sdt
