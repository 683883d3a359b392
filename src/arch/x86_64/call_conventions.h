// System V's calling convention, and Microsoft's; see Processor.
#pragma once

#include <array>

#include "arch/processor.h"

namespace sdt::x86_64 {

inline constexpr std::array<unsigned, 6> kSystemVRegisters{5, 4, 1, 2, 8, 9};
inline constexpr std::array<unsigned, 4> kMicrosoftRegisters{2, 1, 8, 9};

std::vector<Passing> classify(const TypeLayout& layout);
std::vector<CallMove> result_moves(const PassedType& result, CallCursor cursor,
                                   const Prototype& prototype);
std::vector<CallMove> argument_moves(const PassedType& type, CallCursor cursor,
                                     const Prototype& prototype);

}  // namespace sdt::x86_64
