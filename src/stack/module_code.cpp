#include "stack/module_code.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fmt/format.h>

#include <cstdlib>
#include <utility>

#include "arch/processor.h"
#include "base/text.h"
#include "dwarf/debug_file.h"
#include "dwarf/dies.h"
#include "dwarf/lines.h"
#include "elf/symbols.h"

namespace sdt {
namespace {

// Clang writes no .debug_aranges, without which libdw does not find the unit by itself.
bool find_unit(Dwarf* dwarf, LinkAddr address, Dwarf_Die& unit) {
  if (dwarf == nullptr) return false;
  if (dwarf_addrdie(dwarf, raw(address), &unit) != nullptr) return true;
  for (Dwarf_CU* next = nullptr;
       dwarf_get_units(dwarf, next, &next, nullptr, nullptr, &unit, nullptr) == 0;) {
    if (dwarf_haspc(&unit, raw(address)) > 0) return true;
  }
  return false;
}

std::string source_text(const std::optional<SourceLine>& line) {
  return line ? fmt::format("{}:{}", base_name(line->path), line->number) : "";
}

// Whether a scope inside `parent` holds the address. The inlined calls there come innermost first.
bool find_inlined(Dwarf_Die& parent, LinkAddr address, int depth, std::vector<Dwarf_Die>& calls) {
  constexpr int kMaxScopeDepth = 256;
  Dwarf_Die child;
  if (depth == kMaxScopeDepth || dwarf_child(&parent, &child) != 0) return false;
  do {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_namespace && find_inlined(child, address, depth + 1, calls)) return true;
    const bool is_code =
        tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block;
    if (!is_code || dwarf_haspc(&child, raw(address)) <= 0) continue;
    find_inlined(child, address, depth + 1, calls);
    if (tag == DW_TAG_inlined_subroutine) calls.push_back(child);
    return true;
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
}

void trim_and_measure(ModuleCode::Place& place) {
  constexpr std::size_t kLongestName = 16 << 10;
  place.bytes = sizeof place;
  for (StackFrame& frame : place.frames) {
    for (std::string* text : {&frame.function, &frame.module, &frame.source}) {
      if (text->size() > kLongestName) *text = text->substr(0, kLongestName) + "...";
      place.bytes += text->capacity();
    }
    place.bytes += sizeof frame;
  }
  if (!place.rules) return;
  for (const FrameRules::SavedRegister& entry : place.rules->saved) {
    place.bytes += sizeof entry + entry.location.capacity() * sizeof(FrameRules::Operation);
  }
}

}  // namespace

ModuleCode::ModuleCode(std::shared_ptr<const ElfFile> file) : file_(std::move(file)) {}

ModuleCode::~ModuleCode() {
  if (eh_frame_ != nullptr) dwarf_cfi_end(eh_frame_);
}

void ModuleCode::open_debug_information() {
  debug_file_ = find_debug_file(*file_);
  eh_frame_ = dwarf_getcfi_elf(file_->handle());
  const ElfFile& source = debug_file_ ? *debug_file_ : *file_;
  dwarf_ = dwarf_file_.emplace(source).handle();
  const auto& problem = dwarf_file_->problem();
  if (problem && has_dwarf(source)) warn_of_unread_dwarf(*file_, *problem);
}

const Symbol* ModuleCode::function_at(LinkAddr address) const {
  const Symbol* symbol = file_->symbols().function_at(address);
  return symbol == nullptr && debug_file_ ? debug_file_->symbols().function_at(address) : symbol;
}

std::optional<FrameRules> ModuleCode::find_rules(LinkAddr address) const {
  const std::uint8_t word_size = file_->machine().word_size;
  const Processor& processor = host_processor();
  if (const auto at = processor.signal_registers(file_->bytes_from(address)))
    return FrameRules::of_signal(*at);
  if (auto rules = FrameRules::find(eh_frame_, address, word_size)) return rules;
  if (auto rules = FrameRules::find(dwarf_getcfi(dwarf_), address, word_size)) return rules;

  // Follow the frame pointer only where the code shows that there is one, and has not popped it.
  const Symbol* function = function_at(address);
  if (function == nullptr) return {};
  if (processor.has_link_register() && address == function->address)
    return FrameRules::without_frame();
  const auto size = processor.frame_size(file_->bytes_from(function->address),
                                         address - function->address, word_size);
  return size ? std::optional(FrameRules::by_frame_pointer(word_size, *size)) : std::nullopt;
}

const ModuleCode::Place& ModuleCode::place(LinkAddr address, bool is_return_address) {
  if (!std::exchange(is_open_, true)) open_debug_information();
  const auto [entry, is_new] = places_.try_emplace(raw(address) * 2 + (is_return_address ? 1 : 0));
  Place& place = entry->second;
  if (!is_new) return place;

  const LinkAddr instruction = address + (is_return_address ? -1 : 0);
  place.rules = find_rules(instruction);
  if (is_return_address &&
      (!place.rules || host_processor().signal_registers(file_->bytes_from(address)))) {
    // A signal handler returns to the first instruction of a trampoline, which no call precedes.
    if (auto rules = find_rules(address); rules && rules->is_signal_frame)
      place.rules = std::move(rules);
  }
  StackFrame holder{.module = std::string(base_name(file_->path())), .offset = raw(address)};
  if (const Symbol* function = function_at(instruction)) {
    holder.function = demangle(function->name.substr(0, function->name.find('@')));
    holder.offset = address - function->address;
  }
  if (Dwarf_Die unit; find_unit(dwarf_, instruction, unit)) {
    holder.source = source_text(line_at(unit, instruction));
    std::vector<Dwarf_Die> calls;
    find_inlined(unit, instruction, 0, calls);
    for (Dwarf_Die& call : calls) {
      place.frames.push_back(
          {.function = demangle(symbol_or_name(call)),
           .module = holder.module,
           .source = std::exchange(holder.source, source_text(line_of_call(unit, call)))});
    }
  }
  place.frames.push_back(std::move(holder));
  trim_and_measure(place);
  return place;
}

}  // namespace sdt
