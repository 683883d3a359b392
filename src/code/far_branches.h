// A file's far calls and jumps, found without following its code.
#pragma once

#include <elf.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "code/instruction_set.h"
#include "elf/elf_file.h"

namespace sdt {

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
    instruction_set_of(file.machine())
        .for_each_far_branch(code, segment.start, [&](const DirectBranch& branch) {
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
