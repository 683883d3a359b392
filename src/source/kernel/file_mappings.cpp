#include "source/kernel/file_mappings.h"

#include <fmt/format.h>

#include <map>

#include "process/family.h"

namespace sdt::kernel {

std::vector<Mapping> try_read_mappings(Pid pid) {
  return parse_mappings(try_read_file(live_proc_path(pid, "maps")).value_or(""));
}

// On overlayfs and btrfs, maps and stat give different devices, so there the name has to agree.
std::vector<Mapping> mappings_of_file(const std::vector<Mapping>& mappings, const ElfFile& file) {
  const FileId id = file.id();
  std::vector<Mapping> found;
  for (const Mapping& mapping : mappings) {
    if (mapping.shared || mapping.file.inode != id.inode) continue;
    if (mapping.file == id || base_name(mapping.path) == base_name(link_text(fd_path(file.fd())))) {
      found.push_back(mapping);
    }
  }
  return found;
}

std::vector<Pid> processes_with_copies(const ElfFile& file, std::size_t least) {
  std::vector<Pid> pids = all_processes();
  std::erase_if(pids, [&](Pid pid) {
    std::map<FileOffset, std::size_t> copies;
    for (const Mapping& mapping : mappings_of_file(try_read_mappings(pid), file)) {
      if (mapping.executable && ++copies[mapping.offset] >= least) return false;
    }
    return true;
  });
  return pids;
}

std::string code_mappings_of(Pid pid) {
  std::string text;
  for (const Mapping& mapping : read_mappings(pid)) {
    if (!mapping.executable || mapping.file.inode == 0) continue;
    text += fmt::format("{:x} {:x} {:x}\n", raw(mapping.start), mapping.file.device,
                        mapping.file.inode);
  }
  return text;
}

}  // namespace sdt::kernel
