#include "elf/switches.h"

#include <elf.h>
#include <fmt/format.h>

#include "arch/processor.h"
#include "elf/budget.h"
#include "elf/notes.h"
#include "elf/symbols.h"

namespace sdt {
namespace {

constexpr std::uint32_t kSwitchNoteType = 0x100;
constexpr std::uint64_t kSwitchTableVersion = 1;
constexpr std::size_t kMostWarnings = 16;
constexpr std::string_view kSwitchSection = "sdt_switches_v1";

// The table holds distances, each from the place where it is stored.
LinkAddr follow_distance(ByteReader& reader, LinkAddr start) {
  const LinkAddr place = start + reader.position();
  return place + reader.signed_number(4);
}

bool is_switch_leading_to(const ElfFile& file, LinkAddr site, LinkAddr target) {
  const Processor* processor = find_processor(file.machine());
  if (processor == nullptr) return false;
  const auto off = processor->switch_code(static_cast<std::int64_t>(target - site), false);
  return !off.empty() && as_text(file.bytes_from(site)).starts_with(as_text(off));
}

std::optional<std::string> switch_problem(const ElfFile& file, const Site& site,
                                          std::optional<LinkAddr> target) {
  const Segment* segment = file.load_segment_at(site.address);
  if (!segment || !site.offset) return "the switch lies outside the file's segments";
  if (!target) {
    if (is_flag_switch(file, site)) return std::nullopt;
    return "the switch's flag is not in writable data";
  }
  if ((segment->flags & PF_X) == 0) return "the switch is not in executable code";
  if (!is_switch_leading_to(file, site.address, *target)) {
    return "the code there is not a switch's NOP";
  }
  return std::nullopt;
}

Site named_switch(std::string_view full_name) {
  const auto colon = full_name.find(':');
  return {.kind = SiteKind::code_switch,
          .provider = std::string(full_name.substr(0, colon)),
          .name = std::string(full_name.substr(colon + 1))};
}

Site placed_switch(const ElfFile& file, Site site, LinkAddr address,
                   std::optional<LinkAddr> target) {
  if (file.type() == ET_REL) {
    site.problem = "an object file has no addresses yet; link it first";
    return site;
  }
  site.address = address;
  site.offset = file.to_file_offset(address);
  site.switched_code = target;
  site.problem = switch_problem(file, site, target);
  if (const Symbol* function = target ? file.symbols().function_at(address) : nullptr) {
    site.function = demangle(function->name);
  }
  return site;
}

void read_switch_table(const ElfFile& file, LinkAddr start, Bytes table, Budget& budget,
                       Switches& into) {
  // Until it is linked a table's distances are zero, as padding is; but padding is one word.
  const bool is_linked = file.type() != ET_REL;
  if (!is_linked && table.size() <= 4) return;
  ByteReader reader(table, file.machine().big_endian);
  while (!reader.at_end()) {
    const LinkAddr entry = start + reader.position();
    const LinkAddr address = follow_distance(reader, start);
    if (is_linked && address == entry && reader.ok()) continue;
    const LinkAddr target = follow_distance(reader, start);
    const std::string_view name = reader.c_string();
    reader.align(4);
    if (!reader.ok() || name.find(':') == std::string_view::npos) {
      into.warnings.emplace_back(
          "the table of switches is damaged; its later entries are left out");
      return;
    }
    const auto jump = target == entry + 4 ? std::nullopt : std::optional(target);
    into.sites.push_back(placed_switch(file, named_switch(name), address, jump));
    budget.spend(into.sites.back());
  }
}

void read_switch_note(const ElfFile& file, Bytes description, LinkAddr start, Budget& budget,
                      Switches& into) {
  ByteReader reader(description, file.machine().big_endian);
  const auto version = reader.number(4);
  if (reader.ok() && version != kSwitchTableVersion) {
    into.warnings.push_back(fmt::format(
        "its table of switches has version {}, which needs a newer release of sdt", version));
    return;
  }
  const LinkAddr begin = follow_distance(reader, start);
  const LinkAddr end = follow_distance(reader, start);
  const Bytes rest = file.bytes_from(begin);
  if (!reader.ok() || end - begin > rest.size()) {
    into.warnings.emplace_back("its table of switches lies outside the file");
    return;
  }
  read_switch_table(file, begin, rest.first(end - begin), budget, into);
}

}  // namespace

bool is_flag_switch(const ElfFile& file, const Site& site) {
  const Segment* segment = file.load_segment_at(site.address);
  return segment && (segment->flags & (PF_W | PF_X)) == PF_W;
}

Switches read_switches(const ElfFile& file) {
  Switches switches;
  Budget budget(file, "switches");
  if (file.is_debug_file()) return switches;  // the table is not in it
  for (const Section& section : file.sections()) {
    if (file.type() != ET_REL || section.name != kSwitchSection) continue;
    read_switch_table(file, section.address, file.bytes(section), budget, switches);
  }
  // Through the segments, which a file keeps when it loses its section headers.
  for (const Segment& segment : file.segments()) {
    if (segment.type != PT_NOTE) continue;
    const Bytes bytes = file.bytes(segment.offset, segment.file_size);
    for (const Note& note : parse_notes(bytes, file.machine().big_endian).notes) {
      if (note.owner != "sdt" || note.type != kSwitchNoteType) continue;
      read_switch_note(file, note.description, segment.start + note.position, budget, switches);
      // Any number of notes may repeat one fault.
      if (switches.warnings.size() >= kMostWarnings) return switches;
    }
  }
  return switches;
}

}  // namespace sdt
