#include "stack/vdso.h"

#include <elf.h>
#include <sys/mman.h>

#include "process/mappings.h"
#include "process/memory.h"

namespace sdt {
namespace {

std::shared_ptr<const ElfFile> copy_vdso(Pid pid, RuntimeAddr address) {
  for (const Mapping& mapping : read_mappings(pid)) {
    if (mapping.start != address || mapping.path != "[vdso]") continue;
    std::vector<std::uint8_t> bytes(mapping.end - mapping.start);
    ProcessMemory(pid, ProcessMemory::Access::read).read(address, bytes);
    UniqueFd copy(::memfd_create("vdso", MFD_CLOEXEC));
    if (!write_all(copy.get(), as_text(bytes))) break;
    return std::make_shared<const ElfFile>(std::move(copy), mapping.path);
  }
  return nullptr;
}

}  // namespace

std::optional<Module> VdsoFinder::find(Pid pid, std::uint8_t word_size) {
  try {
    const RuntimeAddr address =
        auxiliary_address(pid, AT_SYSINFO_EHDR, word_size).value_or(RuntimeAddr{});
    if (address == RuntimeAddr{}) return {};
    auto& image = images_[word_size];
    if (!image) image = copy_vdso(pid, address);
    const Segment* first = image ? image->find_segment(PT_LOAD) : nullptr;
    if (first == nullptr) return {};
    return Module{.file = image, .bias = LoadBias{raw(address) - raw(first->start)}};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace sdt
