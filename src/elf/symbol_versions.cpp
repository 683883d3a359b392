#include "elf/symbol_versions.h"

#include <gelf.h>

#include "base/text.h"
#include "elf/elf_file.h"

namespace sdt {

SymbolVersions::SymbolVersions(const ElfFile& file) {
  for (const Section& section : file.sections()) {
    if (section.type == SHT_GNU_versym) numbers_ = file.bytes(section);
    if (section.type != SHT_GNU_verdef) continue;
    Elf_Data* data = elf_getdata(elf_getscn(file.handle(), section.index), nullptr);
    GElf_Verdef version;
    for (std::uint64_t at = 0;
         at < section.size && gelf_getverdef(data, static_cast<int>(at), &version) != nullptr;
         at += version.vd_next) {
      GElf_Verdaux first;
      if ((version.vd_flags & VER_FLG_BASE) == 0 &&
          gelf_getverdaux(data, static_cast<int>(at + version.vd_aux), &first) != nullptr) {
        const char* name = elf_strptr(file.handle(), section.link, first.vda_name);
        if (name != nullptr) names_[version.vd_ndx] = name;
      }
      if (version.vd_next == 0) break;
    }
  }
}

VersionedName SymbolVersions::name_of(const Symbol& symbol) const {
  if (const auto at = symbol.name.find('@'); at != std::string_view::npos) {
    std::string_view version = symbol.name.substr(at + 1);
    const bool is_default = consume(version, "@");
    return {symbol.name.substr(0, at), version, is_default};
  }
  const std::size_t position = std::size_t{symbol.index} * 2;
  if (!symbol.is_dynamic || position >= numbers_.size()) return {.name = symbol.name};
  constexpr unsigned hidden = 0x8000;
  const auto number = static_cast<unsigned>(ByteReader(numbers_.subspan(position)).number(2));
  const auto version = names_.find(number & ~hidden);
  if (version == names_.end()) return {.name = symbol.name};
  return {symbol.name, version->second, (number & hidden) == 0};
}

}  // namespace sdt
