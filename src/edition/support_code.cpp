#include "edition/support_code.h"

#include <fmt/format.h>

#include "base/text.h"
#include "edition/cpu_editions.h"

namespace sdt {
namespace {

constexpr std::string_view kCheckSource =
#include "cpu_check.inc"
    ;

std::string byte_list(std::string_view text) {
  std::string list;
  for (const unsigned char byte : text) list += fmt::format("{},", byte);
  return list + "0";
}

std::string hidden_label(std::string_view name) {
  return fmt::format(".globl {0}\n.hidden {0}\n{0}:\n", name);
}

std::string shift_assembly(CodeShift shift) {
  if (shift.bytes == 0) return "";
  if (!shift.by_note) {
    return fmt::format(".section .sdt.padding,\"aR\",@progbits\n.zero {}\n", shift.bytes);
  }
  constexpr std::uint64_t kNoteHeader = 16;
  const auto size = round_up(std::max(shift.bytes, kNoteHeader), 4) - kNoteHeader;
  return fmt::format(
      ".section {1},\"aR\",@note\n.balign 4\n.long 4, {0}, 0\n.asciz \"pad\"\n"
      ".fill {0}\n",
      size, kPaddingNote);
}

// Names the file in the symbol table, instead of a temporary path.
constexpr std::string_view kFileDirective = ".file \"sdt-edition\"\n";

std::string as_c(std::string_view assembly) {
  std::string source = "__asm__(";
  for (const auto line : split(assembly, '\n')) {
    source += '"';
    for (const char c : line) source += c == '"' ? std::string("\\\"") : std::string(1, c);
    source += "\\n\"\n";
  }
  return source + ");\n";
}

}  // namespace

std::string check_source(bool is_library) {
  return as_c(kFileDirective) + (is_library ? "#define SDT_CHECK_IN_LIBRARY\n" : "") +
         std::string(kCheckSource);
}

std::string identity_source(const EditionTarget& target, std::string_view file_name,
                            const std::vector<std::string>& imports, CodeShift shift) {
  std::string name = target.name;
  name.resize(kLongestEditionName);
  std::string assembly = fmt::format(".section {},\"a\",@progbits\n.balign 4\n", kIdentitySection);
  assembly += hidden_label("sdt_edition_name_") + fmt::format(".byte {}\n", byte_list(name));
  assembly += hidden_label("sdt_edition_needs_");
  for (const unsigned word : target.needs.words) assembly += fmt::format(".long {:#x}\n", word);
  assembly += hidden_label("sdt_edition_file_") + fmt::format(".byte {}\n", byte_list(file_name));

  assembly += ".section .text.sdt_imports,\"axR\",@progbits\n";
  for (const std::string& import : imports) {
    // Linkers rewrite each call to this one, and a static program has none.
    if (import == "__tls_get_addr" || !is_identifier(import)) continue;
    assembly += fmt::format("jmp {}@PLT\n", import);
  }
  return as_c(assembly + shift_assembly(shift) + ".text");
}

}  // namespace sdt
