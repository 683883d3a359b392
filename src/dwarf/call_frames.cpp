#include "dwarf/call_frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>

#include "elf/elf_file.h"

namespace sdt {

namespace {

using FoundFrame = std::unique_ptr<Dwarf_Frame, void (*)(void*)>;

FoundFrame frame_at(Dwarf_CFI* table, LinkAddr address) {
  Dwarf_Frame* frame = nullptr;
  const bool is_found = table != nullptr && dwarf_cfi_addrframe(table, raw(address), &frame) == 0;
  return {is_found ? frame : nullptr, std::free};
}

}  // namespace

CallFrames::CallFrames(const ElfFile& file)
    : processor_(processor_of(file.machine())),
      table_(dwarf_getcfi_elf(file.handle()), dwarf_cfi_end) {}

std::optional<std::uint64_t> CallFrames::return_address_depth(LinkAddr address) const {
  const FoundFrame frame = frame_at(table_.get(), address);
  Dwarf_Op room[3];
  Dwarf_Op* rule = nullptr;
  std::size_t length = 0;
  if (!frame ||
      dwarf_frame_register(frame.get(), processor_.return_column, room, &rule, &length) != 0 ||
      length != 2 || rule[0].atom != DW_OP_call_frame_cfa || rule[1].atom != DW_OP_plus_uconst) {
    return std::nullopt;
  }
  return -rule[1].number;
}

FrameState frame_state(const Processor& processor, Dwarf_CFI* table, LinkAddr address) {
  const FoundFrame frame = frame_at(table, address);
  Dwarf_Op* rule = nullptr;
  std::size_t length = 0;
  if (!frame || dwarf_frame_cfa(frame.get(), &rule, &length) != 0 || length == 0) return {};
  if (length != 1 || rule->atom != DW_OP_bregx) return {.is_known = true};
  FrameState state{
      .is_known = true, .base = rule->number, .offset = static_cast<std::int64_t>(rule->number2)};
  if (rule->number == processor.stack_pointer)
    state.depth = static_cast<std::int64_t>(rule->number2 - processor.return_address_size);
  return state;
}

}  // namespace sdt
