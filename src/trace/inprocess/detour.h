// Sending one instruction on a detour: a jump takes its place, and leads to a copy of it that
// jumps back. Its boundaries stay, so it does not matter what other code jumps there.
#pragma once

#include <cstdint>
#include <optional>

#include "base/byte_reader.h"
#include "trace/inprocess/stub.h"

namespace sdt::inprocess {

class Detour {
 public:
  // For the instruction that holds byte `index` of `code`. None if that one is too short for a
  // jump or cannot run elsewhere, or if control does not flow to it from the start of `code`.
  static std::optional<Detour> covering(Bytes code, std::size_t index);

  [[nodiscard]] std::size_t offset() const { return offset_; }  // in `code`
  [[nodiscard]] Bytes original() const { return original_; }

  // What replaces the instruction's first bytes. It leads `distance` past its own end.
  [[nodiscard]] MachineCode departure(std::int32_t distance) const;
  // The code for `there`, of an instruction at `home`. None if it cannot reach what it refers to.
  [[nodiscard]] std::optional<MachineCode> copy(RuntimeAddr home, RuntimeAddr there) const;

 private:
  std::size_t offset_ = 0;
  Bytes original_;
  std::optional<std::size_t> relative_at_;  // where it holds a distance from its own end
  bool is_call_ = false;
};

}  // namespace sdt::inprocess
