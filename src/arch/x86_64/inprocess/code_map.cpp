#include "arch/x86_64/inprocess/code_map.h"

#include <elf.h>

#include <algorithm>

#include "elf/markers.h"
#include "elf/switches.h"
#include "elf/symbols.h"

namespace sdt::inprocess {
namespace {

constexpr std::size_t kLongestPadding = 64;
constexpr std::size_t kMostKeptFlows = 256;
// Unwinders know a signal's frame by these bytes.
constexpr std::string_view kSignalReturn("\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9);

bool lies_in_a_section(const ElfFile& file, LinkAddr address) {
  return std::any_of(file.sections().begin(), file.sections().end(), [&](const Section& section) {
    return (section.flags & SHF_ALLOC) != 0 && address - section.address < section.size;
  });
}

// Linkers also pad with zeros. Those could be data, so symbols must vouch for them.
std::size_t zeros_after_function(const ElfFile& file, LinkAddr start) {
  const std::size_t size = -raw(start) % 16;
  const Bytes bytes = file.bytes_from(start);
  if (size == 0 || size > bytes.size() || bytes[0] != 0) return 0;
  const Symbol* own = file.symbols().function_at(start + -1);
  if (own == nullptr || own->address + own->size != start) return 0;
  const auto is_named = [&](const Symbol& symbol) { return symbol.address - start < size; };
  const auto& symbols = file.symbols().all();
  const bool is_padding =
      std::all_of(bytes.data(), bytes.data() + size, [](auto byte) { return byte == 0; }) &&
      std::none_of(symbols.begin(), symbols.end(), is_named);
  return is_padding ? size : 0;
}

}  // namespace

CodeMap::CodeMap(const Module& module) : file_(*module.file), analysis_(Analysis::of(module)) {
  for (const Site& site : read_markers(file_).sites) {
    if (!site.offset) continue;
    markers_.insert(site.address);
    // Only our own note vouches for a wide NOP. Otherwise it may be a switch, or padding across
    // which the flags must be kept.
    if (!site.has_wide_nop || !site.has_declared_types) continue;
    ours_.insert(site.address);
    wide_nops_.insert(site.address + 1);
  }
  for (const Site& site : read_switches(file_).sites) wide_nops_.insert(site.address);
}

CodeMap::FunctionFlow::FunctionFlow(const Program& program, const Function& function)
    : body(program, function), is_complete(!body.doubt() && !body.graph().has_gaps()) {
  for (const Function* part : body.parts()) {
    entries.insert(part->start);
    for (const UnwindEntry& entry : program.functions().unwind_entries(*part)) {
      entries.insert(entry.start);
      if (!entry.handlers) continue;
      const auto pads = parse_landing_pads(program.file().bytes_from(*entry.handlers), entry);
      entries.insert(pads.begin(), pads.end());
    }
  }
  for (const Instruction& instruction : body.graph().instructions()) {
    if (instruction.is_direct_jump() || instruction.reference != Reference::none) {
      entries.insert(instruction.target);
    }
    if (instruction.flow == Flow::indirect_jump &&
        body.kind_of(instruction) == JumpKind::computed) {
      is_complete = false;
    }
  }
}

const CodeMap::FunctionFlow* CodeMap::flow_at(LinkAddr address) const {
  const Function* part = program().functions().containing(address);
  if (part == nullptr) return nullptr;
  auto& flow = flows_[part];
  if (flow) return flow.get();
  const auto adopts = [&](const Function& owner) {
    if (&owner == part || !program().is_split_from(*part, owner)) return false;
    auto& whole = flows_[&owner];
    if (!whole) whole = std::make_shared<FunctionFlow>(program(), owner);
    if (whole->body.graph().contains(part->start)) flow = whole;
    return flow != nullptr;
  };
  if (program().is_cold_part(*part)) {
    const FunctionTable& functions = program().functions();
    const auto entries = functions.unwind_entries(*part);
    const Function* likely = entries.empty() ? nullptr : functions.starting_at(entries[0].previous);
    if ((likely != nullptr && adopts(*likely)) ||
        std::any_of(functions.all().begin(), functions.all().end(), adopts)) {
      return flow.get();
    }
  }
  return (flow = std::make_shared<FunctionFlow>(program(), *part)).get();
}

const Body* CodeMap::body_at(LinkAddr address) const {
  const FunctionFlow* flow = flow_at(address);
  return flow != nullptr ? &flow->body : nullptr;
}

bool CodeMap::starts_known_code(LinkAddr address) const {
  const Body* body = body_at(address);
  return body != nullptr && body->starting_at(address) != nullptr;
}

bool CodeMap::is_entry(LinkAddr address, const FunctionFlow& flow) const {
  if (!references_) references_.emplace(file_);
  const Function* part = program().functions().containing(address);
  const auto sources = flow.body.graph().predecessors(address);
  const auto is_switch = [](const Instruction* from) { return from->flow == Flow::indirect_jump; };
  return !flow.is_complete || flow.entries.contains(address) || references_->contains(address) ||
         std::any_of(sources.begin(), sources.end(), is_switch) ||
         program().is_branch_target(address,
                                    part != nullptr ? *part : flow.body.graph().function());
}

// The loader maps whole pages, so the file's next bytes follow the last ones of a segment.
Bytes CodeMap::mapped_bytes(LinkAddr start, LinkAddr point, std::size_t after) const {
  const Segment& segment = *file_.load_segment_at(point);
  LinkAddr end = segment.start + segment.file_size;
  const LinkAddr page_end = end + -raw(end) % page_size();
  if (segment.memory_size == segment.file_size && file_.load_segment_at(page_end + -1) == nullptr &&
      std::none_of(file_.segments().begin(), file_.segments().end(), [&](const Segment& other) {
        return other.type == PT_LOAD && other.start >= end && other.start < page_end;
      })) {
    end = page_end;
  }
  return file_.bytes(segment.offset + (start - segment.start),
                     std::min(end, point + after) - start);
}

// The first instruction that is known in the window of `point`.
LinkAddr CodeMap::first_boundary(LinkAddr point, std::size_t before) const {
  const std::uint64_t room = point - file_.load_segment_at(point)->start;
  LinkAddr first = point + -std::min(room, before);
  while (first < point && !starts_known_code(first)) first = first + 1;
  return first;
}

// How many bytes that nothing runs or reads follow an instruction that does not go on.
std::size_t CodeMap::padding_after(const Piece& last) const {
  const LinkAddr start = last.end();
  std::size_t size = 0;
  while (size < kLongestPadding && file_.sections().size() > 1 &&
         !lies_in_a_section(file_, start + size)) {
    ++size;
  }
  const FunctionFlow* flow = flow_at(last.address);
  if (size > 0 || flow == nullptr || !flow->is_complete) return size;
  while (size < kLongestPadding && !starts_known_code(start + size)) {
    const auto filler = program().decode(start + size);
    if (!filler || !filler->is_padding) break;
    const LinkAddr address = start + size;
    if (markers_.contains(address) || is_entry(address, *flow)) return 0;
    size += filler->length;
  }
  if (size == 0) return zeros_after_function(file_, start);
  // Data can look like padding too, but would hardly end just where code or an aligned block
  // starts.
  return starts_known_code(start + size) || raw(start + size) % 16 == 0 ? size : 0;
}

void CodeMap::apply_flow(Piece& piece) const {
  const FunctionFlow* flow = flow_at(piece.address);
  const Instruction* known = flow != nullptr ? flow->body.starting_at(piece.address) : nullptr;
  if (known == nullptr) return;
  piece.is_entry = is_entry(piece.address, *flow);
  if (rules_out_patch(known->hazard)) piece.pin();
}

Piece CodeMap::piece_at(LinkAddr address, Bytes code, const Piece* before, bool knows_flow) const {
  const bool is_marker = markers_.contains(address);
  const bool is_code = before == nullptr || before->goes_on || is_marker ||
                       (knows_flow && starts_known_code(address));
  auto piece = is_code ? decode_piece(code, address) : std::nullopt;
  const auto next_marker = markers_.upper_bound(address);
  if (!piece || (next_marker != markers_.end() && *next_marker < piece->end())) {
    const bool may_pad = knows_flow && !is_code && before->is_movable();
    const std::size_t size = may_pad ? std::min(padding_after(*before), code.size()) : 0;
    if (size == 0) return {.address = address};
    return {.address = address,
            .size = static_cast<std::uint8_t>(size),
            .ignored_bytes = static_cast<std::uint8_t>(size),
            .kind = Piece::Kind::padding};
  }
  piece->is_marker = is_marker;
  if (knows_flow) apply_flow(*piece);
  if (ours_.contains(address) || as_text(code).starts_with(kSignalReturn)) piece->pin();
  if (wide_nops_.contains(address)) piece->pin(Piece::Kind::wide_nop);
  return *piece;
}

Window CodeMap::window(LinkAddr point, Sight sight) const {
  if (flows_.size() > kMostKeptFlows) flows_.clear();
  const bool knows_flow = sight != Sight::bytes;
  const bool is_near = sight == Sight::near_flow;
  const Function* function = is_near ? program().functions().containing(point) : nullptr;
  const std::size_t reach = function != nullptr ? std::min(point - function->start, Window::kNear)
                            : knows_flow        ? Window::kBefore
                                                : 0;
  const LinkAddr start = first_boundary(point, reach);
  const Bytes bytes = mapped_bytes(start, point, is_near ? Window::kNear : Window::kAfter);
  Window window{.bytes = {bytes.begin(), bytes.end()}};
  for (std::size_t at = 0; at < bytes.size(); at += window.pieces.back().size) {
    const Piece* before = at > 0 ? &window.pieces.back() : nullptr;
    window.pieces.push_back(piece_at(start + at, bytes.subspan(at), before, knows_flow));
  }
  return window;
}

}  // namespace sdt::inprocess
