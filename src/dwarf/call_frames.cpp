#include "dwarf/call_frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>

#include "elf/elf_file.h"

namespace sdt {

CallFrames::CallFrames(const ElfFile& file)
    : table_(dwarf_getcfi_elf(file.handle()), dwarf_cfi_end) {}

FrameState frame_state(Dwarf_CFI* table, LinkAddr address) {
  constexpr Dwarf_Word stack_pointer = 7;
  constexpr std::int64_t return_address_size = 8;
  Dwarf_Frame* frame = nullptr;
  if (table == nullptr || dwarf_cfi_addrframe(table, raw(address), &frame) != 0) return {};
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
  Dwarf_Op* rule = nullptr;
  std::size_t length = 0;
  if (dwarf_frame_cfa(frame, &rule, &length) != 0 || length == 0) return {};
  if (length != 1 || rule->atom != DW_OP_bregx) return {.is_known = true};
  FrameState state{
      .is_known = true, .base = rule->number, .offset = static_cast<std::int64_t>(rule->number2)};
  if (rule->number == stack_pointer)
    state.depth = static_cast<std::int64_t>(rule->number2 - return_address_size);
  return state;
}

}  // namespace sdt
