// A compiler's command line, taken apart so that its steps can be run one by one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/tooling.h"

namespace sdt {

struct CompileCommand {
  enum class Role { kFlag, kDependencyFlag, kSource, kObject, kLibrary };
  struct Item {
    Role role;
    Words words;           // a flag with its value, or one path
    std::string language;  // of a source, where -x gives it

    // What -Wl and -Xlinker pass on.
    [[nodiscard]] Words linker_arguments() const;
  };

  Words compiler;  // with a launcher such as ccache
  std::vector<Item> items;
  std::string output;          // of its own -o, or the object that -c implies
  bool compiles_only = false;  // -c
  bool strips = false;         // -s

  // Leaves out -march, -o, -c, -s and -x. Throws a UsageError for a command that makes no code.
  static CompileCommand parse(const Words& words);

  [[nodiscard]] Words words_of(Role role) const;
  [[nodiscard]] bool has_flag(std::string_view flag) const;
  [[nodiscard]] Words linker_arguments() const;
  // Each value of a linker's option such as "--wrap".
  [[nodiscard]] Words linker_values(std::string_view option) const;
  [[nodiscard]] bool uses_lto() const;
};

// Whether it only preprocesses, or asks the compiler something, as Makefiles do with $(CC).
bool makes_no_code(const Words& command);

// "src/a.c" and ".o" give "src/a.o".
std::string with_ending(std::string_view path, std::string_view ending);

}  // namespace sdt
