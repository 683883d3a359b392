#include "code/restartable.h"

#include <algorithm>

#include "elf/stored_pointers.h"

namespace sdt {

RestartableSections::RestartableSections(const ElfFile& file) {
  const Section* section = file.find_section("__rseq_cs");
  if (section == nullptr) return;
  constexpr std::uint64_t record_size = 32;  // version and flags, start, length, abort handler
  const StoredPointers pointers(file);
  const Bytes records = file.bytes(*section);
  for (std::uint64_t at = 0; at + record_size <= records.size(); at += record_size) {
    const std::uint64_t length = ByteReader(records.subspan(at + 16)).number(8);
    const auto start = length != 0 ? pointers.target(section->address + (at + 8)) : std::nullopt;
    if (start) sections_.emplace_back(*start, length);
  }
}

bool RestartableSections::contain(LinkAddr address) const {
  return std::any_of(sections_.begin(), sections_.end(),
                     [&](const auto& section) { return address - section.first < section.second; });
}

}  // namespace sdt
