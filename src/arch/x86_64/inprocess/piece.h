// Code as patching sees it: what may be moved, what may be overwritten, and how to move it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/address.h"
#include "base/byte_reader.h"
#include "source/inprocess/host_code.h"

namespace sdt::inprocess {

// How far from a movable instruction its operand or target may lie.
constexpr std::int64_t kFarthestReference = 512 << 20;

// An instruction, or bytes that are not known to be one.
struct Piece {
  enum class Kind : std::uint8_t {
    unknown,   // perhaps data
    padding,   // nothing runs or reads it
    pinned,    // an instruction that must run where it is
    wide_nop,  // pinned too: a switch or a marker of ours, whose first byte may change at any time
    call,      // direct. It must push the return address that unwinders know, but can be led off.
    nop,       // this and those below can run anywhere
    plain,
    touchy,  // it may fault, and a handler would see its copy's address; or it is an endbr64
  };

  LinkAddr address{};
  std::uint8_t size = 1;
  std::uint8_t ignored_bytes = 0;  // at its end; whatever they hold, it means the same
  Kind kind = Kind::unknown;
  bool goes_on = false;  // control can fall from it to the next
  bool is_entry = true;  // control may come to it other than from the piece before
  bool is_marker = false;

  [[nodiscard]] LinkAddr end() const { return address + size; }
  [[nodiscard]] bool is_movable() const { return kind >= Kind::nop; }
  void pin(Kind as = Kind::pinned) {
    kind = as;
    ignored_bytes = 0;
  }
};

// None if `code`, which lies at `address`, does not start with a whole, valid instruction.
std::optional<Piece> decode_piece(Bytes code, LinkAddr address);

// Code for `there` that does what the movable `instruction` does at `home`, and then runs on past
// its own end. For a call, it is a jump to the callee. `there` must be within a jump's reach of all
// that lies within kFarthestReference of `home`.
MachineCode relocate(Bytes instruction, RuntimeAddr home, RuntimeAddr there);

}  // namespace sdt::inprocess
