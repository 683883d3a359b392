#include "trace/kernel/gates.h"

#include <elf.h>

#include <algorithm>

#include "elf/symbols.h"
#include "process/command_modules.h"

namespace sdt::kernel {
namespace {

bool is_static_program(const Module& module) {
  return module.is_executable && loader_path(*module.file).empty();
}

bool has_name_like(const Module& module, std::initializer_list<std::string_view> prefixes) {
  const std::string_view name = base_name(module.file->path());
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return name.starts_with(prefix); });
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

LinkAddr init_function(const ElfFile& file) {
  const Segment* dynamic = file.find_segment(PT_DYNAMIC);
  if (dynamic == nullptr) return {};
  ByteReader entries(file.bytes(dynamic->offset, dynamic->file_size));
  while (!entries.at_end() && entries.ok()) {
    const std::uint64_t tag = entries.number(file.machine().word_size);
    const std::uint64_t value = entries.number(file.machine().word_size);
    if (tag == DT_INIT) return LinkAddr{value};
    if (tag == DT_NULL) break;
  }
  return {};
}

}  // namespace

std::vector<FileOffset> loader_gates(const Module& module) {
  std::vector<FileOffset> gates;
  if (has_name_like(module, {"ld-", "ld.so"}) || is_static_program(module)) {
    add_function(*module.file, "_dl_debug_state", gates);
  }
  return gates;
}

std::vector<FileOffset> fork_gates(const Module& module) {
  std::vector<FileOffset> gates;
  if (!has_name_like(module, {"libc.so", "libc-", "ld-musl"}) && !is_static_program(module)) {
    return gates;
  }
  // Where there is a _Fork, fork calls it.
  add_function(*module.file, "_Fork", gates);
  if (gates.empty()) add_function(*module.file, "fork", gates);
  for (const auto* name : {"vfork", "posix_spawn", "posix_spawnp", "pidfd_spawn", "pidfd_spawnp"}) {
    add_function(*module.file, name, gates);
  }
  return gates;
}

std::vector<FileOffset> start_gates(const ElfFile& file) {
  std::vector<FileOffset> gates;
  // A library's entry point may be any address at all.
  const bool is_program = file.type() == ET_EXEC || file.find_segment(PT_INTERP) != nullptr;
  if (is_program) add_gate(file, file.entry_point(), gates);
  add_gate(file, init_function(file), gates);
  return gates;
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
