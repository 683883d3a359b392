// Arm's procedure call standard, AAPCS64; see Processor.
#pragma once

#include "arch/processor.h"

namespace sdt::aarch64 {

std::vector<Passing> classify(const TypeLayout& layout);
std::vector<CallMove> result_moves(const PassedType& result, CallCursor cursor);
std::vector<CallMove> argument_moves(const PassedType& type, CallCursor cursor);

}  // namespace sdt::aarch64
