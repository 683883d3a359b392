// The user's compiler, and what it makes of each -march.
#pragma once

#include <string>
#include <vector>

#include "base/build_runner.h"
#include "edition/compile_command.h"
#include "edition/cpu.h"

namespace sdt {

struct EditionTarget {
  std::string name;  // the value of -march
  CpuFeatures needs;
};

struct EditionToolchain {
  CompileCommand command;
  std::vector<EditionTarget> targets;  // the one that needs least comes first: it is the base
  bool is_clang = false;

  // Throws for a -march that the compiler does not know.
  static EditionToolchain examine(CompileCommand command, const Words& marches,
                                  BuildRunner& runner);

  // The compiler, with what an edition needs but without the user's flags.
  [[nodiscard]] Words compiler_for(const EditionTarget& target) const;
  [[nodiscard]] BuildStep compile_step(const CompileCommand::Item& source,
                                       const EditionTarget& target,
                                       const std::string& object) const;
  // Compiles C of our own for plain x86-64.
  [[nodiscard]] BuildStep support_step(const std::string& source, const std::string& object) const;
};

}  // namespace sdt
