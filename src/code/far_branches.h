// The calls and jumps with a 32-bit distance, found without decoding.
#pragma once

#include <elf.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "elf/elf_file.h"

namespace sdt {

struct FarBranch {
  LinkAddr source;
  LinkAddr target;
  bool is_call;
};

// Looks at every byte, not only at instructions: it may see a branch too many, never one too few.
template <typename Visit>
void for_each_far_branch(Bytes code, LinkAddr address, const Visit& visit) {
  for (std::size_t i = 0; i + 5 <= code.size(); ++i) {
    const std::uint8_t opcode = code[i];
    if ((opcode & 0xfe) != 0xe8 && (opcode >> 4 != 8 || i == 0 || code[i - 1] != 0x0f)) continue;
    visit(FarBranch{address + (opcode >> 4 == 8 ? i - 1 : i),
                    address + (i + 5) + ByteReader(code.subspan(i + 1)).signed_number(4),
                    opcode == 0xe8});
  }
}

inline bool holds_code(const Segment& segment) {
  return segment.type == PT_LOAD && (segment.flags & PF_X) != 0;
}

// Pairs of a target and a source.
template <typename Wanted>
auto sorted_far_branches(const ElfFile& file, const Wanted& is_wanted) {
  std::vector<std::pair<LinkAddr, LinkAddr>> branches;
  for (const Segment& segment : file.segments()) {
    if (!holds_code(segment)) continue;
    const Bytes code = file.bytes(segment.offset, segment.file_size);
    for_each_far_branch(code, segment.start, [&](const FarBranch& branch) {
      if (is_wanted(branch)) branches.emplace_back(branch.target, branch.source);
    });
  }
  std::sort(branches.begin(), branches.end());
  return branches;
}

// Those of such pairs whose targets lie from `start` up to `end`.
void append_sources(const auto& branches, LinkAddr start, LinkAddr end,
                    std::vector<LinkAddr>& sources) {
  for (auto branch =
           std::lower_bound(branches.begin(), branches.end(), std::pair(start, LinkAddr{}));
       branch != branches.end() && branch->first < end; ++branch) {
    sources.push_back(branch->second);
  }
}

}  // namespace sdt
