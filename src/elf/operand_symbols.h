// The values of the symbols that operands name, as in `-4@level(%rip)` or `%fs:depth@tpoff`.
#pragma once

#include <string_view>
#include <variant>

#include "arch/operands.h"
#include "elf/elf_file.h"

namespace sdt {

// `site` tells static variables of the same name apart.
std::variant<SymbolValue, Unavailable> resolve_operand_symbol(const ElfFile& file, LinkAddr site,
                                                              std::string_view name,
                                                              std::string_view modifier);

}  // namespace sdt
