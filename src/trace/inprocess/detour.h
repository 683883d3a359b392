// Sending one instruction on a detour: a jump takes its place, and leads to a copy of it that
// jumps back. Its boundaries stay, so it does not matter what other code jumps there. A jump that
// is longer than the instruction takes the rest of its distance from the bytes that follow.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/byte_reader.h"
#include "trace/inprocess/stub.h"

namespace sdt::inprocess {

// The jump that takes an instruction's place.
struct Departure {
  MachineCode code;           // past the end of the instruction, the bytes that are there already
  std::int32_t distance = 0;  // from the end of `code`
};

class Detour {
 public:
  // For the instruction that holds byte `index` of `code`. None if that one cannot run elsewhere,
  // or if control does not flow to it from the start of `code`.
  static std::optional<Detour> covering(Bytes code, std::size_t index);

  [[nodiscard]] std::size_t offset() const { return offset_; }  // in `code`
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] Bytes onwards() const { return onwards_; }  // the instruction and all after it

  // The jumps worth trying, best first.
  [[nodiscard]] std::vector<Departure> departures() const;
  // The code for `there`, of an instruction at `home`. None if it cannot reach what it refers to.
  [[nodiscard]] std::optional<MachineCode> copy(RuntimeAddr home, RuntimeAddr there) const;

 private:
  [[nodiscard]] Departure departure(MachineCode opcode, std::uint32_t distance) const;

  std::size_t offset_ = 0;
  std::size_t size_ = 0;
  Bytes onwards_;
  std::size_t relative_at_ = 0;    // where it holds a distance from its own end
  std::size_t relative_size_ = 0;  // 0, 1 or 4
  bool is_call_ = false;
};

// The size of the run of instructions that starts `code` and ends with one that never falls
// through. None unless it is at most `limit`.
std::optional<std::size_t> size_of_last_run(Bytes code, std::size_t limit);

}  // namespace sdt::inprocess
