// Relocations name every reference that the linker resolved, whether through the PLT, the GOT or
// neither. Decoding tells what each instruction does with it, and finds the calls within one
// section, which the assembler resolved and which so have no relocation.
#include "edition/call_sites.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "arch/x86_64/code/operands.h"
#include "base/text.h"
#include "elf/symbols.h"

namespace sdt {
namespace {

// Symbol versions and the suffixes of compilers' clones, such as ".constprop.0", do not count.
std::string_view source_name(std::string_view symbol) {
  return symbol.substr(0, symbol.find_first_of("@."));
}

bool symbol_is(std::string_view symbol, const std::string& function) {
  const auto name = source_name(symbol);
  if (name == function || symbol == function) return true;
  if (!name.starts_with("_Z")) return false;
  // Demangling is slow, and a mangled name holds its last component as it is.
  const auto qualified = std::string_view(function).substr(0, function.find_first_of("(<"));
  if (name.find(qualified.substr(qualified.rfind(':') + 1)) == std::string_view::npos) return false;
  std::string readable = demangle(name);
  constexpr std::string_view kUnnamed = "(anonymous namespace)::";
  for (auto at = readable.find(kUnnamed);
       at != std::string::npos && function.find(kUnnamed) == std::string::npos;
       at = readable.find(kUnnamed)) {
    readable.erase(at, kUnnamed.size());
  }
  // Only the name of a template starts with its result.
  std::string_view rest = readable;
  const bool is_template = consume(rest, "void ");
  return readable == function ||
         (consume(rest, function) &&
          (rest.empty() || rest.starts_with('(') || (is_template && rest.starts_with('<'))));
}

class CallFinder {
 public:
  CallFinder(const ElfImage& file, const std::vector<std::string>& functions)
      : file_(file), functions_(functions), symbols_(file.symbols()), calls_(functions.size()) {}

  CallSites find() {
    require_relocations();
    find_hooks();
    for (std::size_t i = 0; i < file_.sections().size(); ++i) read_relocations(i);
    for (std::size_t i = 0; i < file_.sections().size(); ++i) {
      if (file_.holds_code(i)) scan_section(i);
    }
    require_calls();
    std::sort(found_.sites.begin(), found_.sites.end(),
              [](const CallSite& a, const CallSite& b) { return a.address < b.address; });
    return found_;
  }

 private:
  using Hook = std::size_t;  // a position in functions_

  // The relocations that --emit-relocs keeps, as opposed to those for the loader.
  [[nodiscard]] bool is_kept_relocations(const Elf64_Shdr& section) const {
    return section.sh_type == SHT_RELA && (section.sh_flags & SHF_ALLOC) == 0 &&
           section.sh_info < file_.sections().size();
  }

  void require_relocations() const {
    const auto covers_code = [&](const Elf64_Shdr& section) {
      return is_kept_relocations(section) && file_.holds_code(section.sh_info);
    };
    if (!symbols_.empty() &&
        std::any_of(file_.sections().begin(), file_.sections().end(), covers_code)) {
      return;
    }
    throw Error({.subject = file_.path(),
                 .cause = "has no relocations for its code, so its calls cannot be found",
                 .remedy = "link it with -Wl,--emit-relocs, and strip only the twin"});
  }

  void find_hooks() {
    for (std::size_t i = 0; i < symbols_.size(); ++i) {
      const ImageSymbol& symbol = symbols_[i];
      if (!symbol.is_undefined && !file_.holds_code(symbol.section)) continue;
      for (Hook hook = 0; hook < functions_.size(); ++hook) {
        if (!symbol_is(symbol.name, functions_[hook])) continue;
        hook_by_symbol_[i] = hook;
        if (!symbol.is_undefined) hook_by_address_[symbol.value] = hook;
      }
    }
    for (std::size_t i = 0; i < symbols_.size(); ++i) {
      if (is_alias(i)) alias_by_address_[symbols_[i].value] = symbols_[i].name;
    }
  }

  // Another function at a hook's address: an alias, or one with the same code that a linker folded.
  [[nodiscard]] bool is_alias(std::size_t symbol) const {
    return symbol < symbols_.size() && symbols_[symbol].is_function() &&
           hook_by_address_.contains(symbols_[symbol].value) && !hook_by_symbol_.contains(symbol);
  }

  void read_relocations(std::size_t index) {
    const Elf64_Shdr& section = file_.sections()[index];
    if (!is_kept_relocations(section)) return;
    const bool in_code = file_.holds_code(section.sh_info);
    const bool in_data = (file_.sections()[section.sh_info].sh_flags & SHF_ALLOC) != 0;
    for (const auto& relocation : records_in<Elf64_Rela>(file_.content(index))) {
      const auto hook = hook_by_symbol_.find(ELF64_R_SYM(relocation.r_info));
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (in_code && is_alias(ELF64_R_SYM(relocation.r_info))) {
        references_[relocation.r_offset] = std::nullopt;
      }
      if (hook == hook_by_symbol_.end() || type == R_X86_64_NONE) continue;
      if (in_code) {
        references_[relocation.r_offset] = hook->second;
      } else if (in_data && type == R_X86_64_64) {
        warn_of_pointer(hook->second);
      }
    }
  }

  void warn_of_pointer(Hook hook) {
    if (!pointed_to_.insert(hook).second) return;
    found_.warnings.push_back(fmt::format(
        "{}: its data holds a pointer to {}; calls through that stay in the plain edition",
        file_.path(), functions_[hook]));
  }

  // Decoding starts afresh at each function, so that data between two cannot mislead it.
  void scan_section(std::size_t index) {
    const Elf64_Shdr& section = file_.sections()[index];
    const std::uint64_t end = section.sh_addr + section.sh_size;
    std::map<std::uint64_t, const ImageSymbol*> starts{{section.sh_addr, nullptr}};
    for (const ImageSymbol& symbol : symbols_) {
      if (symbol.section != index || symbol.value < section.sh_addr || symbol.value >= end ||
          (!symbol.is_function() && !hook_by_address_.contains(symbol.value))) {
        continue;
      }
      const ImageSymbol*& known = starts[symbol.value];
      if (known == nullptr || symbol.size > known->size) known = &symbol;
    }
    for (auto start = starts.begin(); start != starts.end(); ++start) {
      const auto next = std::next(start);
      const ImageSymbol* function = start->second;
      std::uint64_t from = start->first;
      const std::uint64_t to = next == starts.end() ? end : next->first;
      if (hook_by_address_.contains(from)) {
        from = function != nullptr && function->size != 0 ? from + function->size : to;
      }
      scan_range(index, from, to, function);
    }
  }

  void scan_range(std::size_t index, std::uint64_t address, std::uint64_t end,
                  const ImageSymbol* function) {
    const Elf64_Shdr& section = file_.sections()[index];
    const std::string_view code = file_.content(index);
    while (address < end && address >= section.sh_addr) {
      const std::uint64_t position = address - section.sh_addr;
      const auto operation = decode_operation(
          {reinterpret_cast<const std::uint8_t*>(code.data()) + position, end - address});
      const bool is_known = operation.has_value();
      const auto instruction =
          is_known ? operation->instruction : ZydisDecodedInstruction{.length = 1};
      const bool in_function = function != nullptr && address - function->value < function->size;
      if (const auto hook = hook_used_by(instruction, address, in_function)) {
        if (!is_plain_call(instruction)) {
          throw unknown_form(*hook, address, code.substr(position, instruction.length), function);
        }
        ++calls_[*hook];
        found_.sites.push_back({.address = LinkAddr{address},
                                .offset = FileOffset{section.sh_offset + position},
                                .size = instruction.length,
                                .is_tail_call = instruction.mnemonic == ZYDIS_MNEMONIC_JMP});
      }
      address += instruction.length;
    }
  }

  static bool is_rip_relative(const ZydisDecodedInstruction& instruction) {
    return (instruction.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 &&
           instruction.raw.modrm.mod == 0 && instruction.raw.modrm.rm == 5;
  }

  [[nodiscard]] std::optional<Hook> hook_used_by(const ZydisDecodedInstruction& instruction,
                                                 std::uint64_t address, bool in_function) const {
    const std::uint64_t next = address + instruction.length;
    const auto reference = references_.lower_bound(address);
    if (reference != references_.end() && reference->first < next) return reference->second;
    if (!in_function) return std::nullopt;
    auto target = hook_by_address_.end();
    if (instruction.raw.imm[0].is_relative) {
      target = hook_by_address_.find(next + instruction.raw.imm[0].value.s);
    } else if (instruction.mnemonic == ZYDIS_MNEMONIC_LEA && is_rip_relative(instruction)) {
      target = hook_by_address_.find(next + instruction.raw.disp.value);
    }
    if (target == hook_by_address_.end()) return std::nullopt;
    const auto alias = alias_by_address_.find(target->first);
    if (alias == alias_by_address_.end()) return target->second;
    throw Error({.subject = file_.path(),
                 .cause = fmt::format(
                     "{} and {} are at one address, so the instruction at {:#x} may mean either",
                     functions_[target->second], demangle(alias->second), address),
                 .remedy = "name both in --calls if both are hooks; else link without --icf, and "
                           "compile with -fno-ipa-icf"});
  }

  static bool is_plain_call(const ZydisDecodedInstruction& instruction) {
    constexpr int kLongestCall = 7;
    return (instruction.mnemonic == ZYDIS_MNEMONIC_CALL ||
            instruction.mnemonic == ZYDIS_MNEMONIC_JMP) &&
           instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_FAR &&
           instruction.length <= kLongestCall &&
           (instruction.raw.imm[0].is_relative || is_rip_relative(instruction));
  }

  [[nodiscard]] Error unknown_form(Hook hook, std::uint64_t address, std::string_view instruction,
                                   const ImageSymbol* function) const {
    std::string hex;
    for (const unsigned char byte : instruction) hex += fmt::format(" {:02x}", byte);
    return Error(
        {.subject = file_.path(),
         .cause = fmt::format("unknown call form: the instruction at {:#x}{} (bytes{}) uses {} "
                              "other than in a plain call or tail call",
                              address, function ? " in " + demangle(function->name) : "", hex,
                              functions_[hook]),
         .remedy = "call it directly, without taking its address; with Clang, also avoid -fno-plt "
                   "and add -fno-optimize-sibling-calls"});
  }

  // The same --calls can serve many files, so one function that is never called is no fault.
  void require_calls() {
    std::vector<std::string> uncalled;
    for (Hook hook = 0; hook < functions_.size(); ++hook) {
      if (calls_[hook] != 0) continue;
      uncalled.push_back(functions_[hook]);
      found_.warnings.push_back(
          fmt::format("{}: has no call to {}", file_.path(), functions_[hook]));
    }
    if (!found_.sites.empty()) return;
    std::vector<std::string> names;
    for (const ImageSymbol& symbol : symbols_) names.emplace_back(source_name(symbol.name));
    const auto near = near_names(uncalled.front(), names);
    throw Error({.subject = file_.path(),
                 .cause = fmt::format("has no call to {}", join(uncalled, " or ")),
                 .remedy = near.empty() || near.front() == uncalled.front()
                               ? "check the name, and keep the compiler from inlining it"
                               : fmt::format("did you mean {}?", near.front())});
  }

  const ElfImage& file_;
  const std::vector<std::string>& functions_;
  std::vector<ImageSymbol> symbols_;
  std::map<std::size_t, Hook> hook_by_symbol_;
  std::map<std::uint64_t, Hook> hook_by_address_;
  std::map<std::uint64_t, std::string_view> alias_by_address_;
  // By the address of the relocated field. Empty for a reference to an alias, which stays.
  std::map<std::uint64_t, std::optional<Hook>> references_;
  std::set<Hook> pointed_to_;
  std::vector<std::size_t> calls_;
  CallSites found_;
};

}  // namespace

CallSites find_call_sites(const ElfImage& file, const std::vector<std::string>& functions) {
  return CallFinder(file, functions).find();
}

}  // namespace sdt
