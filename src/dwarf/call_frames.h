#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "arch/processor.h"
#include "base/address.h"

struct Dwarf_CFI_s;

namespace sdt {

class ElfFile;

// How much of the stack a function holds at one of its instructions.
struct FrameState {
  bool is_known = false;
  // From the stack pointer up to where it was at the function's start; none where another register
  // tells.
  std::optional<std::int64_t> depth;

  // The stack pointer before the call is this register, by its DWARF number, plus the offset.
  std::optional<std::uint64_t> base;
  std::int64_t offset = 0;

  // Whether the function holds stack, so that no call starts or ends here.
  [[nodiscard]] bool is_open() const { return is_known && depth != 0; }
};

FrameState frame_state(const Processor& processor, Dwarf_CFI_s* table, LinkAddr address);

class CallFrames {
 public:
  explicit CallFrames(const ElfFile& file);

  // Before the instruction at `address` runs.
  [[nodiscard]] FrameState at(LinkAddr address) const {
    return frame_state(processor_, table_.get(), address);
  }
  // How far below the stack pointer before the call the return address is saved there, if it is.
  [[nodiscard]] std::optional<std::uint64_t> return_address_depth(LinkAddr address) const;

 private:
  const Processor& processor_;
  std::unique_ptr<Dwarf_CFI_s, int (*)(Dwarf_CFI_s*)> table_;
};

}  // namespace sdt
