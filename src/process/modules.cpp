#include "process/modules.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "process/mappings.h"

namespace sdt {
namespace {

// Only the inode is compared: on overlayfs and btrfs, maps and stat disagree about the device.
UniqueFd open_if_same(const std::string& path, const Mapping& mapping, bool whole_id = false) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_ino != mapping.file.inode || (whole_id && status.st_dev != mapping.file.device)) {
    return {};
  }
  return UniqueFd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

// map_files is the one sure way, but needs a privilege; the others are tried in its place.
UniqueFd open_mapped_file(Pid pid, const Mapping& mapping) {
  const std::string link =
      live_proc_path(pid, fmt::format("map_files/{:x}-{:x}", raw(mapping.start), raw(mapping.end)));
  if (struct stat status{}; ::stat(link.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
    if (UniqueFd fd(::open(link.c_str(), O_RDONLY | O_CLOEXEC)); fd) return fd;
  }
  if (UniqueFd fd = open_if_same(live_proc_path(pid, "root") + mapping.path, mapping)) return fd;
  if (UniqueFd fd = open_if_same(mapping.path, mapping, true)) return fd;
  if (UniqueFd fd = open_if_same(live_proc_path(pid, "exe"), mapping, true)) return fd;
  const std::string descriptors = live_proc_path(pid, "fd/");
  for (const std::string& name : directory_entries(descriptors)) {
    if (UniqueFd fd = open_if_same(descriptors + name, mapping, true)) return fd;
  }
  return {};
}

// Whether each segment that the file stores is mapped from it where `bias` puts it. That tells a
// loaded module from a file that the program merely maps, and settles the bias where segments
// share a page of the file. Code is exempt once one piece is found: programs replace theirs with
// huge pages or another edition.
bool is_loaded_at(const ElfFile& file, LoadBias bias, const std::vector<const Mapping*>& mappings) {
  return std::all_of(file.segments().begin(), file.segments().end(), [&](const Segment& segment) {
    if (segment.type != PT_LOAD || segment.file_size == 0 || (segment.flags & PF_X) != 0)
      return true;
    const RuntimeAddr start = segment.start + bias;
    return std::any_of(mappings.begin(), mappings.end(), [&](const Mapping* mapping) {
      return start >= mapping->start && start < mapping->end &&
             mapping->offset + (start - mapping->start) == segment.offset;
    });
  });
}

// The loader maps a module's first segment lowest, so each mapping of it proposes a bias.
std::vector<LoadBias> load_biases(const ElfFile& file,
                                  const std::vector<const Mapping*>& mappings) {
  std::vector<LoadBias> biases;
  const Segment* const first = file.find_segment(PT_LOAD);
  if (first == nullptr) return biases;
  const Segment* last = first;
  for (const Segment& segment : file.segments()) last = segment.type == PT_LOAD ? &segment : last;
  RuntimeAddr taken_until{};
  for (const Mapping* mapping : mappings) {
    const std::uint64_t into_mapping = first->offset - mapping->offset;
    if (mapping->start < taken_until || into_mapping >= mapping->end - mapping->start) continue;
    const LoadBias bias{raw(mapping->start + into_mapping) - raw(first->start)};
    const RuntimeAddr end = last->start + last->memory_size + bias;
    const bool has_code = std::any_of(mappings.begin(), mappings.end(), [&](const Mapping* other) {
      return other->executable && other->start >= mapping->start && other->start < end;
    });
    if (!has_code || !is_loaded_at(file, bias, mappings)) continue;
    biases.push_back(bias);
    taken_until = end;
  }
  return biases;
}

std::vector<SwappedCode> swapped_code(const ElfFile& file, LoadBias bias,
                                      const std::vector<const Mapping*>& mappings) {
  std::vector<SwappedCode> swapped;
  for (const Segment& segment : file.segments()) {
    if (segment.type != PT_LOAD || (segment.flags & PF_X) == 0) continue;
    const RuntimeAddr start = segment.start + bias;
    for (const Mapping* mapping : mappings) {
      if (mapping->end <= start || mapping->start >= start + segment.file_size) continue;
      const FileOffset usual = segment.offset + (mapping->start - start);
      if (usual == mapping->offset) continue;
      swapped.push_back({usual, mapping->offset, mapping->end - mapping->start});
    }
  }
  return swapped;
}

// The private mappings of each file that has code mapped, in the order of their addresses.
std::vector<std::vector<const Mapping*>> group_by_file(const std::vector<Mapping>& mappings) {
  std::vector<std::vector<const Mapping*>> groups;
  std::map<FileId, std::size_t> group_of;
  for (const Mapping& mapping : mappings) {
    if (mapping.file.inode == 0 || mapping.shared) continue;
    const auto [entry, is_new] = group_of.emplace(mapping.file, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&mapping);
  }
  std::erase_if(groups, [](const auto& group) {
    return std::none_of(group.begin(), group.end(), [](const Mapping* m) { return m->executable; });
  });
  return groups;
}

}  // namespace

Module open_module(const std::string& path) {
  return {.file = std::make_shared<const ElfFile>(path), .is_executable = true};
}

ProcessModules read_modules(Pid pid) {
  const std::vector<Mapping> mappings = read_mappings(pid);
  const std::optional<FileId> program = file_id_at(live_proc_path(pid, "exe"));

  ProcessModules result;
  for (const auto& group : group_by_file(mappings)) {
    const std::string& path = group.front()->path;
    UniqueFd fd = open_mapped_file(pid, *group.front());
    if (!fd) {
      result.unreadable.push_back(
          Error({.subject = path,
                 .cause = fmt::format("pid {} maps it, but it cannot be opened", raw(pid)),
                 .remedy = "run as root, which can open any mapped file"}));
      continue;
    }
    if (!ElfFile::has_magic(fd.get())) continue;
    try {
      const auto file = std::make_shared<const ElfFile>(std::move(fd), path);
      const bool is_executable = file->id() == program;
      for (const LoadBias bias : load_biases(*file, group)) {
        result.modules.push_back({file, bias, is_executable, swapped_code(*file, bias, group)});
      }
    } catch (const Error& error) {
      result.unreadable.push_back(error);
    }
  }
  std::stable_partition(result.modules.begin(), result.modules.end(),
                        [](const Module& module) { return module.is_executable; });
  return result;
}

}  // namespace sdt
