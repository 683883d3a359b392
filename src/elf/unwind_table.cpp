#include "elf/unwind_table.h"

#include <dwarf.h>
#include <elf.h>

#include <unordered_map>

#include "elf/elf_file.h"
#include "elf/encoded_reader.h"

namespace sdt {
namespace {

// A CIE: how the entries that refer to it are written.
struct EntryFormat {
  std::uint8_t code_encoding = DW_EH_PE_absptr;
  std::uint8_t handlers_encoding = DW_EH_PE_omit;
  bool is_augmented = false;
  std::uint8_t code_factor = 1;
  std::uint8_t data_factor = 8;
  std::uint8_t return_column = 0;
  Bytes instructions;  // empty unless its factors are usual ones
};

std::optional<EntryFormat> parse_entry_format(EncodedReader record) {
  const std::uint8_t version = record.byte();
  const std::string_view augmentation = record.text();
  EntryFormat format;
  if (!record.ok() || (version != 1 && version != 3)) return std::nullopt;
  if (augmentation.empty()) return format;
  if (augmentation.front() != 'z') return std::nullopt;
  const std::uint64_t code_factor = record.leb128();
  const auto data_factor = static_cast<std::int64_t>(record.leb128(true));
  const std::uint64_t return_column = version == 1 ? record.byte() : record.leb128();
  EncodedReader data = record.take(record.leb128());
  format.is_augmented = true;
  if (code_factor <= 4 && (data_factor == -8 || data_factor == -4) && return_column <= UINT8_MAX) {
    format.code_factor = code_factor;
    format.data_factor = -data_factor;
    format.return_column = return_column;
    format.instructions = record.rest();
  }
  for (const char letter : augmentation.substr(1)) {
    if (letter == 'R') {
      format.code_encoding = data.byte();
    } else if (letter == 'L') {
      format.handlers_encoding = data.byte();
    } else if (letter == 'P') {
      data.value(data.byte());
    } else if (letter != 'B' && letter != 'G') {  // Arm's second key, and its tagged stacks
      return std::nullopt;
    }
  }
  return record.ok() && data.ok() ? std::optional(format) : std::nullopt;
}

std::optional<UnwindEntry> parse_unwind_entry(EncodedReader record, EntryFormat format) {
  UnwindEntry entry;
  entry.start = record.pointer(format.code_encoding);
  entry.size = record.value(format.code_encoding);
  if (!record.ok() || raw(entry.start) == 0 || entry.start + entry.size <= entry.start) {
    return std::nullopt;
  }
  EncodedReader data = record.take(format.is_augmented ? record.leb128() : 0);
  if (format.handlers_encoding != DW_EH_PE_omit && !data.at_end()) {
    const LinkAddr handlers = data.pointer(format.handlers_encoding);
    if (data.ok() && raw(handlers) != 0) entry.handlers = handlers;
  }
  entry.first_instructions = format.instructions;
  entry.code_factor = format.code_factor;
  entry.data_factor = format.data_factor;
  entry.return_column = format.return_column;
  entry.instructions = record.rest();
  return entry;
}

}  // namespace

std::vector<UnwindEntry> parse_unwind_entries(Bytes table, LinkAddr address) {
  std::vector<UnwindEntry> entries;
  std::unordered_map<std::uint64_t, EntryFormat> formats;
  EncodedReader reader(table, address);
  while (!reader.at_end()) {
    const LinkAddr record_start = reader.here();
    const std::uint64_t length = reader.number(4);
    EncodedReader record = reader.take(length);
    if (length == 0 || !reader.ok()) break;
    const LinkAddr link_field = record.here();
    const std::uint64_t distance_to_format = record.number(4);
    if (distance_to_format == 0) {
      if (const auto format = parse_entry_format(record)) formats[raw(record_start)] = *format;
      continue;
    }
    const auto format = formats.find(raw(link_field) - distance_to_format);
    if (format == formats.end()) continue;
    if (auto entry = parse_unwind_entry(record, format->second)) {
      if (!entries.empty()) entry->previous = entries.back().start;
      entries.push_back(*entry);
    }
  }
  return entries;
}

std::vector<UnwindEntry> read_unwind_entries(const ElfFile& file) {
  if (const Section* section = file.find_section(".eh_frame")) {
    return parse_unwind_entries(file.bytes(*section), section->address);
  }
  const Segment* segment = file.find_segment(PT_GNU_EH_FRAME);
  if (segment == nullptr) return {};
  EncodedReader header(file.bytes_from(segment->start), segment->start);
  const std::uint8_t version = header.byte();
  const std::uint8_t encoding = header.byte();
  header.number(2);  // the encodings of its search table
  const LinkAddr table = header.pointer(encoding);
  if (version != 1 || !header.ok()) return {};
  return parse_unwind_entries(file.bytes_from(table), table);
}

std::vector<LinkAddr> parse_landing_pads(Bytes table, const UnwindEntry& entry) {
  EncodedReader reader(table, entry.handlers.value_or(LinkAddr{}));
  const std::uint8_t base_encoding = reader.byte();
  const LinkAddr base =
      base_encoding == DW_EH_PE_omit ? entry.start : reader.pointer(base_encoding);
  if (reader.byte() != DW_EH_PE_omit) reader.leb128();  // where the table of types ends
  const std::uint8_t encoding = reader.byte();
  EncodedReader calls = reader.take(reader.leb128());
  if (!reader.ok()) return {};

  std::vector<LinkAddr> pads;
  while (!calls.at_end()) {
    const std::uint64_t start = calls.value(encoding);
    const std::uint64_t size = calls.value(encoding);
    const std::uint64_t pad = calls.value(encoding);
    calls.leb128();  // the action
    // Another language's runtime may keep a table of another shape here: then believe none of it.
    if (!calls.ok() || start > entry.size || size > entry.size - start) return {};
    if (pad != 0) pads.push_back(base + pad);
  }
  return pads;
}

}  // namespace sdt
