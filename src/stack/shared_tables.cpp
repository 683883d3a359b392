#include "stack/shared_tables.h"

#include <elf.h>

#include <algorithm>

#include "hit/unwind_tables.h"
#include "stack/compact_rules.h"

namespace sdt {
namespace {

constexpr std::size_t kMostTabledModules = 512;  // each stays open

// For a table that will lie at the index `at`.
std::vector<std::uint64_t> make_table(const std::vector<CompactRule>& rules, const Segment& code,
                                      std::size_t at) {
  const std::size_t blocks = (code.memory_size >> HIT_BLOCK_BITS) + 1;
  std::vector<std::uint64_t> words(blocks);
  words.push_back(HIT_NEEDS_SNAPSHOT);
  for (const CompactRule& each : rules) {
    const std::uint64_t offset = each.from - code.start;
    if (offset < code.memory_size) words.push_back(offset << 32 | each.rule);
  }
  const auto advance = [&words](std::size_t row, std::uint64_t offset) {
    while (row + 1 < words.size() && words[row + 1] >> 32 <= offset) ++row;
    return row;
  };
  for (std::size_t block = 0, first = blocks; block < blocks; ++block) {
    first = advance(first, block << HIT_BLOCK_BITS);
    const std::uint64_t last = advance(first, ((block + 1) << HIT_BLOCK_BITS) - 1);
    words[block] = (last - first + 1) << 32 | (at + first);
  }
  return words;
}

}  // namespace

std::uint32_t SharedTables::append(const std::vector<std::uint64_t>& words) {
  if (used_ + words.size() > words_.size()) return 0;
  std::copy(words.begin(), words.end(), &words_[used_]);
  return std::exchange(used_, used_ + words.size());
}

const SharedTables::KnownModule* SharedTables::add_module(const std::shared_ptr<ModuleCode>& code) {
  if (const auto found = known_.find(code.get()); found != known_.end()) return &found->second;
  const ElfFile& file = code->file();
  if (modules_.size() == kMostTabledModules || file.machine().arch != Arch::x86_64) return nullptr;
  KnownModule& known = known_[code.get()] = {.number = modules_.size()};
  modules_.push_back(code);
  const std::vector<CompactRule> rules = compact_rules(read_unwind_entries(file));
  for (const Segment& segment : file.segments()) {
    const bool fits = segment.memory_size >> HIT_BLOCK_BITS < words_.size() - used_ &&
                      raw(segment.start) >> (HIT_MODULE_SHIFT - 1) == 0;
    if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0 || !fits) continue;
    if (const auto at = append(make_table(rules, segment, used_))) known.tables[segment.start] = at;
  }
  return &known;
}

std::uint32_t SharedTables::add_image(std::span<const CodeRange> ranges) {
  std::map<RuntimeAddr, const CodeRange*> sorted;
  for (const CodeRange& range : ranges) {
    const auto after = sorted.lower_bound(range.end);
    if (after == sorted.begin() || std::prev(after)->second->end <= range.start) {
      sorted[range.start] = &range;
    }
  }
  std::vector<std::uint64_t> image(1);
  for (const auto& [start, range] : sorted) {
    const KnownModule* module = add_module(range->code);
    const LinkAddr link_start = start - range->bias;
    if (module == nullptr || !module->tables.contains(link_start)) continue;
    image.insert(image.end(),
                 {raw(start), (range->end - start) << 32 | module->tables.at(link_start),
                  module->number << HIT_MODULE_SHIFT | raw(link_start)});
    ++image[0];
  }
  if (image[0] == 0) return 0;
  if (const auto found = images_.find(image); found != images_.end()) return found->second;
  const std::uint32_t at = append(image);
  if (at != 0) images_[std::move(image)] = at;
  return at;
}

ModuleCode* SharedTables::module_of(std::uint64_t name) const {
  const std::uint64_t number = name >> HIT_MODULE_SHIFT;
  return number < modules_.size() ? modules_[number].get() : nullptr;
}

}  // namespace sdt
