#include "elf/semaphore_layout.h"

#include <elf.h>
#include <unistd.h>

namespace sdt {
namespace {

std::uint64_t page_start(std::uint64_t position) {
  static const auto page_size = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  return position / page_size * page_size;
}

// The loader protects whole pages only.
bool is_read_only_after_loading(const ElfFile& file, LinkAddr address) {
  const Segment* const relro = file.find_segment(PT_GNU_RELRO);
  return relro != nullptr && raw(address) >= page_start(raw(relro->start)) &&
         raw(address) < page_start(raw(relro->start) + relro->memory_size);
}

// The kernel raises the count in the first writable mapping of the semaphore's page of the file,
// and mappings are whole pages: a lower segment may end in that same page.
KernelReach kernel_reach(const ElfFile& file, const Segment& home, FileOffset offset) {
  if (raw(offset) % 2 != 0) return KernelReach::never;
  KernelReach reach = KernelReach::always;
  for (const Segment& lower : file.segments()) {
    if (lower.type != PT_LOAD || (lower.flags & PF_W) == 0 || lower.start >= home.start ||
        lower.file_size == 0 || page_start(raw(offset)) < page_start(raw(lower.offset)) ||
        page_start(raw(offset)) >= raw(lower.offset) + lower.file_size) {
      continue;
    }
    const LinkAddr copy = lower.start + (offset - lower.offset);
    if (!is_read_only_after_loading(file, copy)) return KernelReach::never;
    reach = KernelReach::after_loading;
  }
  return reach;
}

}  // namespace

std::optional<Semaphore> locate_semaphore(const ElfFile& file, LinkAddr address) {
  const Segment* const home = file.load_segment_at(address);
  if (home == nullptr || (home->flags & PF_W) == 0 || file.load_segment_at(address + 1) != home) {
    return std::nullopt;
  }
  const auto offset = file.to_file_offset(address);
  return Semaphore{.address = address,
                   .offset = offset,
                   .reach = offset ? kernel_reach(file, *home, *offset) : KernelReach::never};
}

std::optional<std::string> semaphore_warning(const Semaphore& semaphore) {
  if (semaphore.reach == KernelReach::always) return std::nullopt;
  std::string cause;
  std::string relink = "relink with -Wl,-z,separate-loadable-segments";
  if (!semaphore.offset) {
    cause = "cannot raise the semaphore, which is in .bss and has no bytes in the file";
    relink = "define it in the .probes section";
  } else if (raw(*semaphore.offset) % 2 != 0) {
    cause = "cannot raise the semaphore, which is at an odd offset";
    relink = "align it to 2 bytes";
  } else if (semaphore.reach == KernelReach::never) {
    cause = "cannot raise the semaphore, whose page of the file is mapped writable twice";
  } else {
    cause =
        "misses the semaphore in processes that start after attaching, as it shares a page of "
        "the file with RELRO";
  }
  return "the kernel " + cause + "; use sdt-trace, or sdt-toggle on the running process, or " +
         relink;
}

}  // namespace sdt
