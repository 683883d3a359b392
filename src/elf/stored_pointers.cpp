#include "elf/stored_pointers.h"

#include <gelf.h>

#include <algorithm>

#include "arch/processor.h"
#include "elf/budget.h"

namespace sdt {

StoredPointers::StoredPointers(const ElfFile& file) : file_(file) {
  Budget budget(file, "relocations");
  for (const Section& section : file.sections()) {
    if (section.type != SHT_RELA || (section.flags & SHF_ALLOC) == 0) continue;
    budget.spend(file.bytes(section).size() / sizeof(Elf64_Rela) * sizeof(Relocation));
    read_relocations(section);
  }
  std::sort(relocations_.begin(), relocations_.end(),
            [](const Relocation& a, const Relocation& b) { return a.slot < b.slot; });
}

void StoredPointers::read_relocations(const Section& section) {
  Elf* elf = file_.handle();
  Elf_Data* records = elf_getdata(elf_getscn(elf, section.index), nullptr);
  Elf_Scn* table = elf_getscn(elf, section.link);
  Elf_Data* symbols = elf_getdata(table, nullptr);
  GElf_Shdr table_header{};
  gelf_getshdr(table, &table_header);

  const auto& types = processor_of(file_.machine()).relocations;
  GElf_Rela record;
  for (int i = 0; gelf_getrela(records, i, &record) != nullptr; ++i) {
    Relocation& relocation = relocations_.emplace_back();
    relocation.slot = LinkAddr{record.r_offset};
    const auto type = GELF_R_TYPE(record.r_info);
    if (type == types.relative) relocation.target = LinkAddr{} + record.r_addend;
    if (type == types.resolved) relocation.resolver = LinkAddr{} + record.r_addend;
    if (type != types.word && type != types.variable && type != types.function) continue;
    GElf_Sym bound;
    if (gelf_getsym(symbols, static_cast<int>(GELF_R_SYM(record.r_info)), &bound) == nullptr) {
      continue;
    }
    relocation.symbol = elf_strptr(elf, table_header.sh_link, bound.st_name);
    if (bound.st_shndx != SHN_UNDEF && GELF_ST_TYPE(bound.st_info) != STT_GNU_IFUNC) {
      relocation.target = LinkAddr{bound.st_value} + record.r_addend;
    }
  }
}

const StoredPointers::Relocation* StoredPointers::find(LinkAddr slot) const {
  const auto found = std::partition_point(relocations_.begin(), relocations_.end(),
                                          [&](const Relocation& r) { return r.slot < slot; });
  return found != relocations_.end() && found->slot == slot ? &*found : nullptr;
}

std::optional<LinkAddr> StoredPointers::target(LinkAddr slot) const {
  if (const Relocation* relocation = find(slot)) return relocation->target;
  // Fixed addresses, and packed relocations, which keep their value in place.
  ByteReader reader(file_.bytes_from(slot));
  const LinkAddr stored{reader.number(8)};
  return reader.ok() ? std::optional(stored) : std::nullopt;
}

std::string_view StoredPointers::symbol(LinkAddr slot) const {
  const Relocation* relocation = find(slot);
  return relocation != nullptr && relocation->symbol != nullptr ? relocation->symbol : "";
}

std::optional<LinkAddr> StoredPointers::resolver(LinkAddr slot) const {
  const Relocation* relocation = find(slot);
  if (relocation == nullptr || relocation->resolver == LinkAddr{}) return std::nullopt;
  return relocation->resolver;
}

}  // namespace sdt
