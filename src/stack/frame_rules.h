// One step of unwinding: from a frame's registers to its caller's.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/address.h"
#include "stack/snapshot.h"

struct Dwarf_CFI_s;

namespace sdt {

// A frame's registers, by the DWARF numbers of its own machine, and the stack that they point into.
class FrameRegisters {
 public:
  FrameRegisters(const StackSnapshot& snapshot, std::uint8_t word_size);

  [[nodiscard]] RuntimeAddr pc() const { return RuntimeAddr{registers[pc_register()]}; }
  [[nodiscard]] std::uint64_t sp() const { return registers[sp_register()]; }
  [[nodiscard]] std::size_t sp_register() const { return word_size == 8 ? HIT_STACK_POINTER : 4; }
  [[nodiscard]] std::size_t pc_register() const { return word_size == 8 ? HIT_SITE_ADDRESS : 8; }
  // None outside the captured bytes.
  [[nodiscard]] std::optional<std::uint64_t> word_at(std::uint64_t address) const;

  std::uint8_t word_size;
  std::array<std::uint64_t, kStackRegisterCount> registers{};

 private:
  std::uint64_t start_;
  Bytes bytes_;
};

// What the call frame information says at one address. libdw finds it once; hits then only run it.
struct FrameRules {
  static constexpr std::size_t kLongestExpression = 64;  // in operations; real ones have under 12

  struct Operation {
    std::uint8_t atom = 0;  // DW_OP_*
    std::uint64_t first = 0;
    std::uint64_t second = 0;
  };
  using Expression = std::vector<Operation>;
  struct SavedRegister {
    std::size_t number = 0;
    Expression location;
  };

  Expression frame_address;
  std::vector<SavedRegister> saved;  // the others keep their values
  bool is_outermost = false;
  bool is_signal_frame = false;  // the caller was interrupted at its pc; it made no call

  // None where `cfi`, which may be null, does not cover the address, or not within that bound.
  static std::optional<FrameRules> find(Dwarf_CFI_s* cfi, LinkAddr address, std::uint8_t word_size);
  // For a function that keeps a frame pointer and has set it.
  static FrameRules by_frame_pointer(std::uint8_t word_size, std::uint64_t frame_size);
  // For one that has its return address in the link register, and holds no stack.
  static FrameRules without_frame();
  // For the end of a signal handler, with the registers this far above the stack pointer.
  static FrameRules of_signal(std::uint64_t registers_at);

  // False where the caller's frame lies outside the snapshot.
  [[nodiscard]] bool step(FrameRegisters& state) const;
};

}  // namespace sdt
