// Changes to a process's code, gathered so that each page is read once and written at once.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "process/memory.h"
#include "source/inprocess/address_space.h"
#include "source/inprocess/code_change.h"

namespace sdt::inprocess {

class CodeEditor {
 public:
  // A patch that crosses the edge of a page is safe as long as its first byte is the file's.
  enum class Direction : bool { patching, restoring };

  explicit CodeEditor(const ProcessMemory& memory) : memory_(memory) {}

  // With the changes so far. Empty if it cannot be read.
  MachineCode read(RuntimeAddr address, std::size_t size);
  // Of bytes that have been read.
  void write(RuntimeAddr address, const MachineCode& bytes);
  void flush(Direction direction);

 private:
  static constexpr std::size_t kSmallestPage = 4096;

  struct Page {
    std::array<std::uint8_t, kSmallestPage> bytes{};
    std::size_t first_changed = kSmallestPage;
    std::size_t end_of_changed = 0;
  };
  std::optional<Page>& page_of(RuntimeAddr address);

  const ProcessMemory& memory_;
  std::map<RuntimeAddr, std::optional<Page>> pages_;
};

}  // namespace sdt::inprocess
