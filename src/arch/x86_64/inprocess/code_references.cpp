#include "arch/x86_64/inprocess/code_references.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

namespace sdt::inprocess {
namespace {

template <typename Number>
Number number_at(Bytes bytes, std::size_t offset) {
  Number number;
  std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

// The operands of all that looks like `lea distance(%rip), %reg64`.
void add_lea_targets(Bytes code, LinkAddr start, std::vector<LinkAddr>& targets) {
  constexpr std::size_t size = 7;
  for (std::size_t i = 0; i + size <= code.size(); ++i) {
    if (code[i + 1] == 0x8d && (code[i] & 0xf8) == 0x48 && (code[i + 2] & 0xc7) == 5) {
      targets.push_back(start + (i + size) + number_at<std::int32_t>(code, i + 3));
    }
  }
}

}  // namespace

CodeReferences::CodeReferences(const ElfFile& file) : file_(file) {
  for (const Segment& segment : file.segments()) {
    if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0) continue;
    code_.push_back(
        {segment.start, std::vector<bool>(file.bytes(segment.offset, segment.file_size).size())});
  }
  std::vector<LinkAddr> taken;
  for (const Segment& segment : file.segments()) {
    if (segment.type != PT_LOAD) continue;
    const Bytes bytes = file.bytes(segment.offset, segment.file_size);
    if ((segment.flags & PF_X) != 0) add_lea_targets(bytes, segment.start, taken);
    add_pointers(segment, bytes);
  }
  for (const LinkAddr address : taken) add(address);
  add_relative_tables(std::move(taken));
}

bool CodeReferences::contains(LinkAddr address) const {
  return std::any_of(code_.begin(), code_.end(), [&](const Code& code) {
    const std::uint64_t offset = address - code.start;
    return offset < code.is_referenced.size() && code.is_referenced[offset];
  });
}

// False if it is not in the code.
bool CodeReferences::add(LinkAddr address) {
  for (Code& code : code_) {
    if (address - code.start >= code.is_referenced.size()) continue;
    code.is_referenced[address - code.start] = true;
    return true;
  }
  return false;
}

// In a position-independent file, an address is an aligned word: in a relocation, in a dynamic
// symbol, or in its own place. In others it has 32 bits, and any instruction may hold one.
void CodeReferences::add_pointers(const Segment& segment, Bytes bytes) {
  if (file_.type() == ET_EXEC) {
    for (std::size_t i = 0; i + 4 <= bytes.size(); ++i) {
      add(LinkAddr{number_at<std::uint32_t>(bytes, i)});
    }
  }
  for (std::size_t i = -raw(segment.start) % 8; i + 8 <= bytes.size(); i += 8) {
    add(LinkAddr{number_at<std::uint64_t>(bytes, i)});
  }
}

// Such a table holds distances from its own start, and ends where the next thing starts.
void CodeReferences::add_relative_tables(std::vector<LinkAddr> starts) {
  std::sort(starts.begin(), starts.end());
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  for (std::size_t i = 0; i < starts.size(); ++i) {
    Bytes table = file_.bytes_from(starts[i]);
    if (i + 1 < starts.size())
      table = table.first(std::min(table.size(), starts[i + 1] - starts[i]));
    for (std::size_t at = 0; at + 4 <= table.size(); at += 4) {
      if (!add(starts[i] + number_at<std::int32_t>(table, at))) break;
    }
  }
}

}  // namespace sdt::inprocess
