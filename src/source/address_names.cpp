#include "source/address_names.h"

#include <elf.h>
#include <fmt/format.h>

#include "base/clock.h"
#include "dwarf/debug_file.h"
#include "elf/symbols.h"
#include "query/hit_program.h"
#include "site/description.h"

namespace sdt {
namespace {

constexpr std::size_t kMostNamesKept = 65536;
constexpr std::size_t kMostProcessesKept = 16;
// A process may have loaded or unloaded a library since.
constexpr std::uint64_t kMappingsLifetime = 1'000'000'000;

const Symbol* symbol_at(const ElfFile& file, LinkAddr address) {
  if (const Symbol* function = file.symbols().function_at(address)) return function;
  for (const Symbol& symbol : file.symbols().all()) {
    if (symbol.type == STT_OBJECT && address - symbol.address < symbol.size) return &symbol;
  }
  return nullptr;
}

}  // namespace

std::string AddressNames::name_in(const std::shared_ptr<const ElfFile>& file, LinkAddr address) {
  File& known = files_[file->id()];
  if (!known.file) known = {file, find_debug_file(*file)};
  if (known.names.size() == kMostNamesKept) known.names.clear();
  std::string& name = known.names[address];
  if (!name.empty()) return name;
  const Symbol* symbol = symbol_at(*known.file, address);
  if (symbol == nullptr && known.debug_file) symbol = symbol_at(*known.debug_file, address);
  if (symbol == nullptr)
    return name = fmt::format("{}+{:#x}", module_name(file->path()), raw(address));
  name = demangle(symbol->name.substr(0, symbol->name.find('@')));
  return address == symbol->address ? name
                                    : name += fmt::format("+{:#x}", address - symbol->address);
}

std::string AddressNames::name(std::uint64_t address, std::uint32_t pid,
                               const std::shared_ptr<const ElfFile>& own_file) {
  if (own_file && address >> 48 == kInOwnFile >> 48)
    return name_in(own_file, LinkAddr{address - kInOwnFile});
  if (processes_.size() == kMostProcessesKept && !processes_.contains(pid)) processes_.clear();
  Process& process = processes_[pid];
  if (monotonic_now() - process.read_at > kMappingsLifetime) {
    process.read_at = monotonic_now();
    try {
      process.modules = read_modules(to_pid(pid)).modules;
    } catch (const Error&) {
      // It has ended, so what was read before is the best that there is.
    }
  }
  for (const Module& module : process.modules) {
    const LinkAddr linked = RuntimeAddr{address} - module.bias.value_or(LoadBias{});
    if (module.file->load_segment_at(linked) != nullptr) return name_in(module.file, linked);
  }
  return fmt::format("{:#x}", address);
}

}  // namespace sdt
