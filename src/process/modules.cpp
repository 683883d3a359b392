#include "process/modules.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <map>

#include "process/load_layout.h"

namespace sdt {
namespace {

// Null for a process that sees the files as we do.
std::shared_ptr<const UniqueFd> other_root(Pid pid) {
  UniqueFd root(::open(live_proc_path(pid, "root").c_str(), O_PATH | O_CLOEXEC));
  const bool is_ours = root && file_id(root.get()) == file_id_at("/") &&
                       file_id_at(live_proc_path(pid, "ns/mnt")) == file_id_at("/proc/self/ns/mnt");
  return root && !is_ours ? std::make_shared<const UniqueFd>(std::move(root)) : nullptr;
}

// Only the inode is compared: on overlayfs and btrfs, maps and stat disagree about the device.
UniqueFd open_if_same(const std::string& path, const Mapping& mapping, bool whole_id = false) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_ino != mapping.file.inode || (whole_id && status.st_dev != mapping.file.device)) {
    return {};
  }
  // The path is the process's to change between the two looks.
  UniqueFd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  return fd && file_id(fd.get()) == FileId{status.st_dev, status.st_ino} ? std::move(fd)
                                                                         : UniqueFd();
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

using FileMappings = std::vector<const Mapping*>;

bool has_mapped_code(const FileMappings& group) {
  return std::any_of(group.begin(), group.end(), [](const Mapping* m) { return m->executable; });
}

// As the rest of a module does once its code has moved to anonymous memory or to huge pages.
bool adjoins_moved_code(const FileMappings& group, std::span<const Mapping> all) {
  return std::any_of(group.begin(), group.end(), [&](const Mapping* mapping) {
    return mapping != all.data() && mapping[-1].executable;
  });
}

// The private mappings of each file that may be a module, in the order of their addresses.
std::vector<FileMappings> group_by_file(const std::vector<Mapping>& mappings) {
  std::vector<FileMappings> groups;
  std::map<FileId, std::size_t> group_of;
  for (const Mapping& mapping : mappings) {
    if (mapping.file.inode == 0 || mapping.shared) continue;
    const auto [entry, is_new] = group_of.emplace(mapping.file, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&mapping);
  }
  std::erase_if(groups, [&](const FileMappings& group) {
    return !has_mapped_code(group) && !adjoins_moved_code(group, mappings);
  });
  return groups;
}

// Where the ELF file starts whose code is mapped from inside another file. The code that JIT
// compilers keep in files has no such header before it.
std::optional<FileOffset> embedded_elf(int fd, const FileMappings& group) {
  constexpr std::uint64_t kPage = 4096;
  constexpr std::uint64_t kFarthest = 4 << 20;
  const auto starts_at = [&](FileOffset offset) {
    char magic[SELFMAG];
    return ::pread(fd, magic, SELFMAG, static_cast<off_t>(raw(offset))) == SELFMAG &&
           std::memcmp(magic, ELFMAG, SELFMAG) == 0;
  };
  for (const Mapping* mapping : group) {
    if (starts_at(mapping->offset)) return mapping->offset;
  }
  const FileOffset first = group.front()->offset;
  for (std::uint64_t back = kPage; back <= std::min(raw(first), kFarthest); back += kPage) {
    if (starts_at(FileOffset{raw(first) - back})) return FileOffset{raw(first) - back};
  }
  return std::nullopt;
}

class ModuleReader {
 public:
  explicit ModuleReader(Pid pid)
      : pid_(pid),
        mappings_(read_mappings(pid)),
        program_(file_id_at(live_proc_path(pid, "exe"))) {}

  ProcessModules read() && {
    std::vector<std::pair<RuntimeAddr, Error>> failures;
    for (const FileMappings& group : group_by_file(mappings_)) {
      try {
        add_file(group);
      } catch (const Error& error) {
        if (has_mapped_code(group)) failures.emplace_back(group.front()->start, error);
      }
    }
    auto& modules = result_.modules;
    const auto is_program = [](const Module& module) { return module.is_executable; };
    if (std::none_of(modules.begin(), modules.end(), is_program)) add_moved_program();
    std::stable_partition(modules.begin(), modules.end(), is_program);
    for (const auto& [address, error] : failures) {
      if (!is_moved_code(address)) result_.unreadable.push_back(error);
    }
    return std::move(result_);
  }

 private:
  void add_file(const FileMappings& group) {
    const std::string& path = group.front()->path;
    UniqueFd fd = open_mapped_file(pid_, *group.front());
    if (!fd) {
      throw Error({.subject = path,
                   .cause = fmt::format("pid {} maps it, but it cannot be opened", raw(pid_)),
                   .remedy = "run as root, which can open any mapped file"});
    }
    if (!ElfFile::has_magic(fd.get())) {
      const auto start = has_mapped_code(group) ? embedded_elf(fd.get(), group) : std::nullopt;
      if (!start) return;
      throw Error({.subject = path,
                   .cause = fmt::format("it is not an ELF file, so the library that pid {} maps "
                                        "from inside it, at offset {:#x}, cannot be probed",
                                        raw(pid_), raw(*start)),
                   .remedy = "unpack the library, and let the program load that file"});
    }
    const auto file = std::make_shared<const ElfFile>(std::move(fd), path, root_);
    const LoadLayout layout(*file, group, mappings_);
    for (const LoadBias bias : layout.biases()) add_module(file, layout, bias);
  }

  void add_module(const std::shared_ptr<const ElfFile>& file, const LoadLayout& layout,
                  LoadBias bias) {
    result_.modules.push_back({.file = file,
                               .bias = bias,
                               .is_executable = file->id() == program_,
                               .swapped = layout.swapped_code(bias),
                               .moved = layout.moved_code(bias),
                               .pid = pid_});
  }

  // A program that has moved its data too may map nothing of its file. Its entry point still tells
  // where it lies.
  void add_moved_program() {
    try {
      const std::string link = live_proc_path(pid_, "exe");
      std::error_code ignored;
      const auto file = std::make_shared<const ElfFile>(
          open_regular_file(link), std::filesystem::read_symlink(link, ignored).string());
      const auto entry = auxiliary_address(pid_, AT_ENTRY, file->machine().word_size);
      if (!entry || file->id() != program_) return;
      FileMappings own;
      for (const Mapping& mapping : mappings_) {
        if (mapping.file.inode == program_->inode) own.push_back(&mapping);
      }
      const LoadLayout layout(*file, own, mappings_);
      const LoadBias bias{raw(*entry) - raw(file->entry_point())};
      if (!layout.moved_code(bias).empty()) add_module(file, layout, bias);
    } catch (const Error&) {
      // Then it has been reported among the mapped files, or the process is gone.
    }
  }

  // A copy of code may lie in a file of hugetlbfs, which is no module.
  [[nodiscard]] bool is_moved_code(RuntimeAddr address) const {
    return std::any_of(result_.modules.begin(), result_.modules.end(), [&](const Module& module) {
      return module.has_moved(address - module.bias.value_or(LoadBias{}));
    });
  }

  Pid pid_;
  std::vector<Mapping> mappings_;
  std::optional<FileId> program_;
  std::shared_ptr<const UniqueFd> root_ = other_root(pid_);
  ProcessModules result_;
};

}  // namespace

bool Module::has_moved(LinkAddr address) const {
  return std::any_of(moved.begin(), moved.end(),
                     [&](const MovedCode& code) { return address - code.start < code.size; });
}

FileOffset Module::as_mapped(FileOffset offset) const {
  for (const SwappedCode& code : swapped) {
    if (offset - code.usual < code.size) return code.actual + (offset - code.usual);
  }
  return offset;
}

Module open_module(const std::string& path) {
  return {.file = std::make_shared<const ElfFile>(path), .is_executable = true};
}

ProcessModules read_modules(Pid pid) { return ModuleReader(pid).read(); }

}  // namespace sdt
