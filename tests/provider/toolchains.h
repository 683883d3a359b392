// The toolchains and processors that the installed headers are tested with.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "provider/compile.h"

namespace sdt::test {

// Compiler, linker, link mode, level, and what else the linker does.
using Toolchain = std::array<std::string, 5>;

// A sample in which any two choices meet; all of them for the full matrix.
std::vector<Toolchain> tested_toolchains();

// Returns the file that holds the code of `sources`. The program is `app`.
std::string build_linked(const Scratch& scratch, const Toolchain& toolchain, const Command& sources,
                         const std::string& main);

struct Target {
  std::string name;
  std::string triple;  // empty for this machine
  std::string qemu;
  bool has_cpp = false;  // of the cross compilers, only some have their C++ library installed
  std::string flag = "-g0";
};

std::vector<Target> tested_targets();

}  // namespace sdt::test
