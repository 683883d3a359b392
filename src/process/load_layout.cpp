#include "process/load_layout.h"

#include <elf.h>

#include <algorithm>

namespace sdt {
namespace {

bool is_code_segment(const Segment& segment) {
  return segment.type == PT_LOAD && (segment.flags & PF_X) != 0;
}

bool is_data_segment(const Segment& segment) {
  return segment.type == PT_LOAD && (segment.flags & PF_X) == 0 && segment.file_size != 0;
}

// Gives `visit` each code segment with each mapping that overlaps it. Segments that overlap one
// another cannot be loaded, and are passed over.
template <typename Visit>
void for_each_code_mapping(const ElfFile& file, LoadBias bias, std::span<const Mapping> mappings,
                           const Visit& visit) {
  RuntimeAddr end{};
  for (const Segment& segment : file.segments()) {
    const RuntimeAddr start = segment.start + bias;
    if (!is_code_segment(segment) || start < end) continue;
    end = start + segment.file_size;
    auto mapping = std::partition_point(mappings.begin(), mappings.end(),
                                        [&](const Mapping& each) { return each.end <= start; });
    for (; mapping != mappings.end() && mapping->start < end; ++mapping) visit(segment, *mapping);
  }
}

}  // namespace

// Whether each segment that the file stores is mapped from it where `bias` puts it. That tells a
// loaded module from a file that the program merely maps, and settles the bias where segments
// share a page of the file. Code is exempt: programs replace theirs with huge pages or another
// edition.
bool LoadLayout::is_loaded_at(LoadBias bias) const {
  return std::all_of(file_.segments().begin(), file_.segments().end(), [&](const Segment& segment) {
    if (!is_data_segment(segment)) return true;
    const RuntimeAddr start = segment.start + bias;
    return std::any_of(own_.begin(), own_.end(), [&](const Mapping* mapping) {
      return start >= mapping->start && start < mapping->end &&
             mapping->offset + (start - mapping->start) == segment.offset;
    });
  });
}

// Each mapping of `anchor` proposes a bias.
std::vector<LoadBias> LoadLayout::biases_by(const Segment& anchor) const {
  LinkAddr lowest = anchor.start;
  LinkAddr highest = anchor.start;
  for (const Segment& segment : file_.segments()) {
    if (segment.type != PT_LOAD) continue;
    lowest = std::min(lowest, segment.start);
    highest = std::max(highest, segment.start + std::max(segment.memory_size, segment.file_size));
  }
  std::vector<LoadBias> biases;
  RuntimeAddr taken_until{};
  for (const Mapping* mapping : own_) {
    const std::uint64_t into_mapping = anchor.offset - mapping->offset;
    if (into_mapping >= mapping->end - mapping->start) continue;
    const LoadBias bias{raw(mapping->start + into_mapping) - raw(anchor.start)};
    const RuntimeAddr end = highest + bias;
    if (lowest + bias < taken_until || end <= lowest + bias) continue;
    const bool has_code = std::any_of(own_.begin(), own_.end(), [&](const Mapping* other) {
      return other->executable && other->start >= mapping->start && other->start < end;
    });
    if ((!has_code && moved_code(bias).empty()) || !is_loaded_at(bias)) continue;
    biases.push_back(bias);
    taken_until = end;
  }
  return biases;
}

// The loader maps a module's first segment lowest. Where that holds the code, it may have moved.
std::vector<LoadBias> LoadLayout::biases() const {
  const Segment* const first = file_.find_segment(PT_LOAD);
  if (first == nullptr) return {};
  std::vector<LoadBias> found = biases_by(*first);
  if (!found.empty() || !is_code_segment(*first)) return found;
  const auto data = std::find_if(file_.segments().begin(), file_.segments().end(), is_data_segment);
  return data != file_.segments().end() ? biases_by(*data) : found;
}

std::vector<SwappedCode> LoadLayout::swapped_code(LoadBias bias) const {
  std::vector<SwappedCode> swapped;
  for_each_code_mapping(file_, bias, all_, [&](const Segment& segment, const Mapping& mapping) {
    const FileOffset usual = segment.offset + (mapping.start - (segment.start + bias));
    if (own_.empty() || mapping.file != own_.front()->file || usual == mapping.offset) return;
    swapped.push_back({usual, mapping.offset, mapping.end - mapping.start});
  });
  return swapped;
}

std::vector<MovedCode> LoadLayout::moved_code(LoadBias bias) const {
  std::vector<MovedCode> moved;
  for_each_code_mapping(file_, bias, all_, [&](const Segment&, const Mapping& mapping) {
    if (!mapping.executable || (!own_.empty() && mapping.file == own_.front()->file)) return;
    moved.push_back({mapping.start - bias, mapping.end - mapping.start});
  });
  return moved;
}

}  // namespace sdt
