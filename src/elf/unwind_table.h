// What the tables for exceptions say about code: where functions lie, and where handlers start.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/address.h"
#include "base/byte_reader.h"

namespace sdt {

class ElfFile;

// One FDE of .eh_frame.
struct UnwindEntry {
  LinkAddr start{};
  std::uint64_t size = 0;
  std::optional<LinkAddr> handlers;  // its table in .gcc_except_table
  LinkAddr previous{};               // the start of the entry written just before it
  // How to leave its frame. The first, which it shares with others, are empty if they are unusual.
  Bytes first_instructions;
  Bytes instructions;
  std::uint8_t code_factor = 1;
  std::uint8_t data_factor = 8;  // negated
  std::uint8_t return_column = 0;
};

// The entries of a little-endian, 64-bit .eh_frame at `address`, in its order. Damaged ones are
// left out, and so are signal frames, which start a byte before their code.
std::vector<UnwindEntry> parse_unwind_entries(Bytes table, LinkAddr address);
std::vector<UnwindEntry> read_unwind_entries(const ElfFile& file);

// Where the unwinder may resume `entry`'s code. `table` starts at `entry.handlers`.
std::vector<LinkAddr> parse_landing_pads(Bytes table, const UnwindEntry& entry);

}  // namespace sdt
