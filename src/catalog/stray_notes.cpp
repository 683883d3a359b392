#include "catalog/stray_notes.h"

#include <elf.h>

#include "arch/processor.h"
#include "code/instruction_set.h"

namespace sdt {
namespace {

// lld and mold sign .comment; where that was stripped, it may have been either.
bool may_keep_dead_notes(const ElfFile& file) {
  const Section* const comment = file.find_section(".comment");
  if (comment == nullptr) return true;
  const std::string_view text = as_text(file.bytes(*comment));
  return text.find("LLD") != std::string_view::npos || text.find("mold") != std::string_view::npos;
}

}  // namespace

StrayNoteCheck::StrayNoteCheck(const ElfFile& file)
    : file_(file),
      is_needed_(find_processor(file.machine()) != nullptr &&
                 processor_of(file.machine()).code_unit == 1 && file.type() == ET_DYN &&
                 may_keep_dead_notes(file)) {}

void StrayNoteCheck::apply(Site& site) {
  if (!is_needed_ || site.problem || site.has_wide_nop || !is_inside_instruction(site.address))
    return;
  site.problem = "inside another instruction: the linker dropped its function but kept its note";
  site.offset.reset();
  site.function.clear();
}

bool StrayNoteCheck::is_inside_instruction(LinkAddr address) {
  if (!functions_) functions_.emplace(file_, nullptr);
  const Function* const function = functions_->containing(address);
  if (function == nullptr) return false;
  if (!function->contains(boundary_) || boundary_ > address) boundary_ = function->start;
  while (boundary_ < address) {
    const auto instruction =
        instruction_set_of(file_.machine()).decode(file_.bytes_from(boundary_), boundary_);
    if (!instruction) return false;
    boundary_ = instruction->end();
  }
  return boundary_ != address;
}

}  // namespace sdt
