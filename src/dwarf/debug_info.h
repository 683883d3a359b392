// What DWARF says about code: prototypes, source lines, inlined calls and variables.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arch/prototype.h"
#include "dwarf/source_line.h"
#include "elf/elf_file.h"
#include "site/typed_value.h"

namespace sdt {

class Units;

// A place where the code of a source line, or of an inlined call, begins.
struct SourcePoint {
  LinkAddr address{};
  LinkAddr function_start{};  // of the function that holds it in the end
  std::string function;       // the one in the source; a symbol, where it has one
  std::shared_ptr<const Surroundings> surroundings;
  bool may_have_copies = false;  // that an unrolled loop holds, and the DWARF does not tell apart
};

// The points of a line in one function, or in one inlined call of it.
struct LineInstance {
  struct Row {
    SourcePoint point;
    bool follows_other_line = false;  // one that has no code of its own
  };
  std::vector<Row> rows;
  // Where the function's other lines begin. Empty unless the compiler marks exactly the statements.
  std::vector<LinkAddr> other_lines;
};

struct LineCode {
  std::vector<LineInstance> instances;
  bool has_file = false;
  int next_line = 0;  // the first after it that has code; 0 if there is none
};

class DebugInfo {
 public:
  // Of `file` itself or else of `debug_file`, which may be null. With no DWARF it knows nothing.
  // It warns of DWARF that is there, or should be, and cannot be read. What it gives out may
  // outlive it, but Surroundings not `file`.
  DebugInfo(const ElfFile& file, const ElfFile* debug_file);

  [[nodiscard]] bool is_empty() const { return units_ == nullptr; }

  // Of the function that starts at `start`.
  [[nodiscard]] std::optional<Prototype> prototype(LinkAddr start) const;
  [[nodiscard]] std::optional<SourceLine> line(LinkAddr address) const;

  // `file` is the end of a path, from a slash on.
  [[nodiscard]] LineCode code_of_line(std::string_view file, int number) const;
  // Of the functions whose symbol or name with its scopes `is_wanted`. Those that have code of
  // their own start at `known`, which tells where their calls can be.
  [[nodiscard]] std::vector<SourcePoint> inlined_calls(
      const std::function<bool(std::string_view)>& is_wanted,
      const std::vector<LinkAddr>& known) const;

  enum class Locals : std::uint8_t {
    statics,
    listed,  // and those whose place is given for this very instruction, as in a prologue
    all,
  };
  [[nodiscard]] std::shared_ptr<const Surroundings> surroundings(LinkAddr address,
                                                                 Locals locals) const;

 private:
  const ElfFile& file_;
  std::shared_ptr<Units> units_;
};

}  // namespace sdt
