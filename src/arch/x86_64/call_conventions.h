// The places that the two x86-64 calling conventions may give to the next value of a call.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "arch/prototype.h"
#include "arch/x86_64/call_place.h"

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

// Each gives first what the rules give.
std::vector<CallMove> result_moves(const PassedType& result, CallCursor cursor,
                                   const Prototype& prototype);
std::vector<CallMove> argument_moves(const PassedType& type, CallCursor cursor,
                                     const Prototype& prototype);

}  // namespace sdt
