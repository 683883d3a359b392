// A file's .eh_frame, boiled down to the rules that a hit can follow by itself.
#pragma once

#include <cstdint>
#include <vector>

#include "elf/unwind_table.h"

namespace sdt {

struct CompactRule {
  LinkAddr from{};
  std::uint32_t rule = 0;  // as in hit/unwind_tables.h
};

// By address, with a rule that needs a snapshot for the code between the entries. libdw would take
// seconds for this on a large file, while the target waits.
std::vector<CompactRule> compact_rules(std::vector<UnwindEntry> entries);

}  // namespace sdt
