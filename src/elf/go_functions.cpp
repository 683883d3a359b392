#include "elf/go_functions.h"

#include <elf.h>

#include "elf/budget.h"

namespace sdt {
namespace {

constexpr std::uint32_t kTableOfGo116 = 0xfffffffa;
constexpr std::uint32_t kTableOfGo118 = 0xfffffff0;
constexpr std::uint32_t kTableOfGo120 = 0xfffffff1;

Bytes go_table(const ElfFile& file) {
  for (const Section& section : file.sections()) {
    if (section.name.ends_with(".gopclntab")) return file.bytes(section);
  }
  return {};
}

ByteReader reader_at(Bytes table, std::uint64_t offset) {
  ByteReader reader(table);
  reader.take(offset);
  return reader;
}

}  // namespace

void add_go_functions(const ElfFile& file, std::vector<Symbol>& symbols) {
  const Bytes table = go_table(file);
  ByteReader header(table);
  const std::uint64_t version = header.number(4);
  const bool has_offsets = version == kTableOfGo118 || version == kTableOfGo120;
  const Section* text = file.find_section(".text");
  if ((!has_offsets && version != kTableOfGo116) || file.machine().word_size != 8 ||
      text == nullptr)
    return;
  header.take(4);
  const std::uint64_t count = header.number(8);
  header.take(8);
  std::uint64_t base = has_offsets ? header.number(8) : 0;
  // Left to a relocation. Only Go's own linker is sure to put its code first.
  if (has_offsets && base == 0) {
    if (file.find_section(".eh_frame") != nullptr) return;
    base = raw(text->address);
  }
  const std::uint64_t names = header.number(8);
  header.take(24);
  const std::uint64_t functions = header.number(8);

  const std::size_t field = has_offsets ? 4 : 8;
  Budget budget(file, "symbols");
  ByteReader index = reader_at(table, functions);
  std::uint64_t start = index.number(field);
  for (std::uint64_t i = 0; i < count; ++i) {
    ByteReader function = reader_at(table, functions + index.number(field));
    const std::uint64_t end = index.number(field);
    const bool is_it = function.number(field) == start;
    const std::string_view name = reader_at(table, names + function.number(4)).c_string();
    if (!index.ok() || !function.ok() || !is_it || end < start) return;
    budget.spend(sizeof(Symbol));
    symbols.push_back({.name = name,
                       .address = LinkAddr{base + start},
                       .size = end - start,
                       .section = text->index,
                       .type = STT_FUNC,
                       .binding = STB_GLOBAL});
    start = end;
  }
}

bool passes_go_arguments_in_registers(const ElfFile& file) {
  // Go 1.17 has the table of 1.16, and was the first to need this function.
  const Bytes table = go_table(file);
  const std::uint64_t version = ByteReader(table).number(4);
  if (version == kTableOfGo116)
    return as_text(table).find("runtime.spillArgs") != std::string_view::npos;
  return table.empty() ? !file.symbols().named("runtime.spillArgs.abi0").empty()
                       : version == kTableOfGo118 || version == kTableOfGo120;
}

}  // namespace sdt
