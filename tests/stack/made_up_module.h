// An ELF file in memory whose code is all one function, with any call frame information.
#pragma once

#include <elf.h>
#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <string>

#include "process/modules.h"

namespace sdt::test {

constexpr std::uint64_t kCodeStart = 0x10000;
constexpr std::uint64_t kCodeSize = 0x1000000;
constexpr Pid kNoProcess{0x7fffffff};

inline std::string bytes_of(const auto& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// An .eh_frame for that function. Before `program` has any say, the frame is as a call leaves it.
inline std::string frame_table(const std::string& program, bool is_signal_frame = false) {
  using namespace std::string_literals;
  const auto record = [](const std::string& body) {
    return bytes_of(static_cast<std::uint32_t>(body.size())) + body;
  };
  // Version, augmentation, alignments and the return address's column; then the frame is at
  // %rsp + 8, with the return address just below.
  const std::string common =
      record("\0\0\0\0\1z"s + (is_signal_frame ? "S" : "") + "\0\1\x78\x10\0\x0c\7\x08\x90\1"s);
  return common +
         record(bytes_of(static_cast<std::uint32_t>(common.size() + 4)) + bytes_of(kCodeStart) +
                bytes_of(kCodeSize) + '\0' + program) +
         bytes_of(0);
}

inline Module made_up_module(const std::string& eh_frame) {
  using namespace std::string_literals;
  const std::string names = "\0.shstrtab\0.eh_frame\0"s;
  const Elf64_Phdr code{
      .p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_vaddr = kCodeStart, .p_memsz = kCodeSize};
  constexpr std::uint64_t sections_at = sizeof(Elf64_Ehdr) + sizeof code;
  constexpr std::uint64_t table_at = sections_at + 3 * sizeof(Elf64_Shdr);
  const Elf64_Shdr sections[] = {{},
                                 {.sh_name = 1,
                                  .sh_type = SHT_STRTAB,
                                  .sh_offset = table_at + eh_frame.size(),
                                  .sh_size = names.size()},
                                 {.sh_name = 11,
                                  .sh_type = SHT_PROGBITS,
                                  .sh_flags = SHF_ALLOC,
                                  .sh_offset = table_at,
                                  .sh_size = eh_frame.size()}};
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                          .e_type = ET_DYN,
                          .e_machine = EM_X86_64,
                          .e_version = EV_CURRENT,
                          .e_phoff = sizeof header,
                          .e_shoff = sections_at,
                          .e_ehsize = sizeof header,
                          .e_phentsize = sizeof code,
                          .e_phnum = 1,
                          .e_shentsize = sizeof(Elf64_Shdr),
                          .e_shnum = 3,
                          .e_shstrndx = 1};
  UniqueFd fd(::memfd_create("module", MFD_CLOEXEC));
  if (!write_all(fd.get(),
                 bytes_of(header) + bytes_of(code) + bytes_of(sections) + eh_frame + names)) {
    std::abort();
  }
  return {.file = std::make_shared<const ElfFile>(std::move(fd), "made-up"), .bias = LoadBias{}};
}

}  // namespace sdt::test
