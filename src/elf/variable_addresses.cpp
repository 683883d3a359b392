#include "elf/variable_addresses.h"

#include <elf.h>
#include <gelf.h>

#include "arch/processor.h"

namespace sdt {
namespace {

struct GotSlot {
  LinkAddr address{};
  // That of its symbol, plus the addend; none for a symbol of another file.
  std::optional<std::uint64_t> value;
};

// The first of this type that `is_wanted`.
std::optional<GotSlot> find_slot(const ElfFile& file, std::uint32_t type, const auto& is_wanted,
                                 std::string_view section = ".rela.dyn") {
  const Section* table = file.find_section(section);
  if (table == nullptr) return std::nullopt;
  Elf_Data* symbols = elf_getdata(elf_getscn(file.handle(), table->link), nullptr);
  for (ByteReader reader(file.bytes(*table)); !reader.at_end();) {
    GotSlot slot{LinkAddr{reader.number(8)}};
    const std::uint64_t info = reader.number(8);
    const std::uint64_t addend = reader.number(8);
    GElf_Sym symbol{};
    if (ELF64_R_TYPE(info) != type ||
        gelf_getsym(symbols, static_cast<int>(ELF64_R_SYM(info)), &symbol) == nullptr) {
      continue;
    }
    if (ELF64_R_SYM(info) == 0 || symbol.st_shndx != SHN_UNDEF)
      slot.value = symbol.st_value + addend;
    if (slot.value && is_wanted(*slot.value)) return slot;
  }
  return std::nullopt;
}

Formula from_thread_pointer(std::int64_t offset) {
  return value_at(AddressOf{{Address::Anchor::thread_pointer, offset}}, kAddress);
}

bool is_program(const ElfFile& file) {
  if (file.type() == ET_EXEC) return true;
  const Section* dynamic = file.find_section(".dynamic");
  for (ByteReader reader(dynamic != nullptr ? file.bytes(*dynamic) : Bytes{}); !reader.at_end();) {
    const std::uint64_t tag = reader.number(8);
    if (const std::uint64_t value = reader.number(8); tag == DT_FLAGS_1)
      return (value & DF_1_PIE) != 0;
  }
  return false;
}

// glibc keeps a thread's blocks in a vector of pairs of words, whose size lies just before it.
Formula block_in_glibc(const Processor& processor, const Formula& module) {
  constexpr const char* kUnused = "this thread has not used the library's thread-local variables";
  const Formula vector = load(from_thread_pointer(processor.thread_vector_at), kAddress, kUnused);
  const Formula fits =
      is_zero(operate(SDT_OP_LESS, load(plus(vector, -16), kWord, kUnused), module));
  const Formula entry = operate(SDT_OP_ADD, vector, operate(SDT_OP_MULTIPLY, module, constant(16)));
  return load(provided(fits, entry, kUnused), kAddress, kUnused);
}

}  // namespace

Formula module_address(LinkAddr address) {
  return value_at(AddressOf{{Address::Anchor::module, static_cast<std::int64_t>(raw(address))}},
                  kAddress);
}

Formula variable_address(const ElfFile& file, LinkAddr address) {
  const auto is_it = [&](std::uint64_t value) { return value == raw(address); };
  const std::uint32_t type = processor_of(file.machine()).relocations.variable;
  const auto slot = is_program(file) ? std::nullopt : find_slot(file, type, is_it);
  return slot ? load(module_address(slot->address), kAddress) : module_address(address);
}

std::int64_t offset_of_thread_block(const ElfFile& file, const Segment& block) {
  const Machine machine = file.machine();
  return processor_of(machine.arch == Arch::x86_32 ? Machine{Arch::x86_64} : machine)
      .offset_of({block.start, block.memory_size, std::max<std::uint64_t>(block.alignment, 1)});
}

Formula thread_local_address(const ElfFile& file, std::uint64_t offset) {
  const Segment* block = file.find_segment(PT_TLS);
  if (block == nullptr) return unavailable("the file has no thread-local block");
  const Processor& processor = processor_of(file.machine());
  if (is_program(file))
    return from_thread_pointer(offset_of_thread_block(file, *block) +
                               static_cast<std::int64_t>(offset));
  const auto any = [](std::uint64_t /*value*/) { return true; };
  if (const auto slot = find_slot(file, processor.relocations.thread_offset, any)) {
    const auto distance = static_cast<std::int64_t>(offset - slot->value.value_or(0));
    return operate(SDT_OP_ADD, from_thread_pointer(distance),
                   load(module_address(slot->address), kWord));
  }
  // A descriptor's second word is a small offset, or a pointer where the block is made on demand.
  if (const auto slot =
          find_slot(file, processor.relocations.thread_descriptor, any, ".rela.plt")) {
    constexpr std::uint64_t kLargestOffset = 1 << 20;
    const Formula held = load(module_address(slot->address + 8), kWord);
    const auto distance = static_cast<std::int64_t>(offset - slot->value.value_or(0));
    return provided(operate(SDT_OP_LESS | SDT_OP_UNSIGNED, held, constant(kLargestOffset)),
                    operate(SDT_OP_ADD, from_thread_pointer(distance), held),
                    "it is thread-local, in a library that was opened too late for sdt to find it");
  }
  const Section* names = file.find_section(".dynstr");
  const bool is_for_glibc =
      names != nullptr && as_text(file.bytes(*names)).find("GLIBC_2.3") != std::string_view::npos;
  const auto slot =
      is_for_glibc ? find_slot(file, processor.relocations.thread_module, any) : std::nullopt;
  if (!slot) return unavailable("it is thread-local, in a library whose block sdt cannot find");
  return plus(block_in_glibc(processor, load(module_address(slot->address), kWord)),
              static_cast<std::int64_t>(offset));
}

}  // namespace sdt
