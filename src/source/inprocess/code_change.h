// A write to the code of a process.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/address.h"

namespace sdt::inprocess {

using MachineCode = std::vector<std::uint8_t>;

struct CodeChange {
  RuntimeAddr address{};
  MachineCode expected;  // empty on a page of ours
  MachineCode bytes;
  // A thread that stands at an instruction which this overwrites must go on at its copy.
  std::vector<std::pair<RuntimeAddr, RuntimeAddr>> moves;
};

}  // namespace sdt::inprocess
