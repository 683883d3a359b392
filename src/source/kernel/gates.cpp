#include "source/kernel/gates.h"

#include <elf.h>

#include <algorithm>

#include "elf/symbols.h"

namespace sdt::kernel {
namespace {

// The value of the first such entry in its dynamic section.
std::optional<std::uint64_t> dynamic_entry(const ElfFile& file, std::uint64_t wanted) {
  const Segment* dynamic = file.find_segment(PT_DYNAMIC);
  if (dynamic == nullptr) return {};
  ByteReader entries(file.bytes(dynamic->offset, dynamic->file_size));
  while (!entries.at_end() && entries.ok()) {
    const std::uint64_t tag = entries.number(file.machine().word_size);
    const std::uint64_t value = entries.number(file.machine().word_size);
    if (tag == wanted) return value;
    if (tag == DT_NULL) break;
  }
  return {};
}

// Whatever its name, a loader needs no other file; nor does a static program, which is its own.
bool stands_alone(const ElfFile& file) { return !dynamic_entry(file, DT_NEEDED); }

bool is_named_libc(const ElfFile& file) {
  const std::string_view name = base_name(file.path());
  return name.starts_with("libc.so") || name.starts_with("libc-");
}

void add_gate(const ElfFile& file, LinkAddr address, std::vector<FileOffset>& gates) {
  const Segment* segment = file.load_segment_at(address);
  const auto offset = file.to_file_offset(address);
  if (address == LinkAddr{} || segment == nullptr || (segment->flags & PF_X) == 0 || !offset)
    return;
  if (std::find(gates.begin(), gates.end(), *offset) == gates.end()) gates.push_back(*offset);
}

void add_function(const ElfFile& file, std::string_view name, std::vector<FileOffset>& gates) {
  for (const Symbol& symbol : file.symbols().all()) {
    if (symbol.type == STT_FUNC && symbol.name == name) add_gate(file, symbol.address, gates);
  }
}

}  // namespace

std::vector<FileOffset> loader_gates(const ElfFile& file) {
  std::vector<FileOffset> gates;
  if (stands_alone(file)) add_function(file, "_dl_debug_state", gates);
  return gates;
}

std::vector<FileOffset> fork_gates(const ElfFile& file) {
  std::vector<FileOffset> gates;
  if (!is_named_libc(file) && !stands_alone(file)) return gates;
  // Where there is a _Fork, fork calls it.
  add_function(file, "_Fork", gates);
  if (gates.empty()) add_function(file, "fork", gates);
  for (const auto* name : {"vfork", "posix_spawn", "posix_spawnp", "pidfd_spawn", "pidfd_spawnp"}) {
    add_function(file, name, gates);
  }
  return gates;
}

std::vector<FileOffset> start_gates(const ElfFile& file) {
  std::vector<FileOffset> gates;
  // A library's entry point may be any address at all.
  const bool is_program = file.type() == ET_EXEC || file.find_segment(PT_INTERP) != nullptr;
  if (is_program) add_gate(file, file.entry_point(), gates);
  add_gate(file, LinkAddr{dynamic_entry(file, DT_INIT).value_or(0)}, gates);
  return gates;
}

bool is_library(const ElfFile& file) {
  return file.type() == ET_DYN && (dynamic_entry(file, DT_FLAGS_1).value_or(0) & DF_1_PIE) == 0;
}

bool forks_by_itself(const Module& module) {
  return module.file->find_section(".note.go.buildid") != nullptr;
}

bool needs_ptrace_itself(const Module& module) {
  using namespace std::string_view_literals;
  const Section* section = module.is_executable ? module.file->find_section(".dynstr") : nullptr;
  if (section == nullptr) return false;
  const std::string_view names = as_text(module.file->bytes(*section));
  for (const auto sign : {"ptrace\0"sv, "__asan_init"sv, "__lsan_"sv, "liblsan"sv}) {
    if (names.find(sign) != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace sdt::kernel
