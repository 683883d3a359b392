#include "elf/debug_info.h"

#include <dwarf.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "elf/dwarf_types.h"

namespace sdt {
namespace {

template <typename Visit>
void for_each_code_range(Dwarf_Die die, const Visit& visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;) {
    if (start != 0) visit(LinkAddr{start}, LinkAddr{end});  // 0: the linker dropped the code
  }
}

// What an out-of-line copy of an inline function, or one of its parameters, is a copy of.
Dwarf_Die abstract_origin(Dwarf_Die die) {
  for (int depth = 0; depth < 8 && dwarf_hasattr(&die, DW_AT_abstract_origin) != 0; ++depth) {
    die = referenced_die(die, DW_AT_abstract_origin).value_or(die);
  }
  return die;
}

std::vector<Dwarf_Die> parameter_dies(Dwarf_Die function) {
  std::vector<Dwarf_Die> parameters;
  for (Dwarf_Die child : child_dies(function)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_formal_parameter) parameters.push_back(child);
    if (tag != DW_TAG_GNU_formal_parameter_pack) continue;
    for (const Dwarf_Die& member : child_dies(child)) parameters.push_back(member);
  }
  return parameters;
}

void read_entry_location(Dwarf_Die die, LinkAddr start, FormalParameter& parameter) {
  Dwarf_Attribute location;
  if (dwarf_attr(&die, DW_AT_location, &location) == nullptr) return;
  Dwarf_Op* steps = nullptr;
  std::size_t length = 0;
  parameter.is_optimised_out = false;
  if (dwarf_getlocation_addr(&location, raw(start), &steps, &length, 1) != 1 || length != 1 ||
      steps->atom < DW_OP_reg0 || steps->atom > DW_OP_reg31) {
    return;
  }
  const unsigned form = dwarf_whatform(&location);
  parameter.dwarf_register = steps->atom - DW_OP_reg0;
  parameter.is_register_exact = form == DW_FORM_sec_offset || form == DW_FORM_loclistx;
}

// Go lists a function's results among its parameters.
bool is_go_result(Dwarf_Die parameter) {
  return flag_attribute(parameter, DW_AT_variable_parameter);
}

// The order and the types come from the declaration, the locations from this copy of the code.
std::vector<FormalParameter> read_parameters(Dwarf_Die function, LinkAddr start) {
  const auto copies = parameter_dies(function);
  auto declared = parameter_dies(abstract_origin(function));
  if (declared.size() < copies.size()) declared = copies;  // GCC may leave a pack there empty
  std::vector<FormalParameter> parameters;
  for (Dwarf_Die die : declared) {
    const auto copy = std::find_if(copies.begin(), copies.end(), [&](const Dwarf_Die& candidate) {
      return abstract_origin(candidate).addr == abstract_origin(die).addr;
    });
    // Only some variants of a constructor or destructor take the compiler's extra parameters.
    if (copy == copies.end() && !parameters.empty() && flag_attribute(die, DW_AT_artificial)) {
      continue;
    }
    if (is_go_result(die)) continue;
    const char* name = dwarf_diename(&die);
    FormalParameter parameter{.name = name != nullptr ? name : "",
                              .type = passed_type_of(die).value_or(PassedType{}),
                              .is_optimised_out = true};
    if (copy != copies.end()) read_entry_location(*copy, start, parameter);
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

bool is_c_family(int language) {
  constexpr int later_standards[] = {0x2a, 0x2b, 0x2c};  // C++17, C++20, C17
  switch (language) {
    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
      return true;
    default:
      return std::count(std::begin(later_standards), std::end(later_standards), language) != 0;
  }
}

// Clang describes a function's calls only when it optimises. Other front ends give no such sign.
bool is_optimised_by_llvm(Dwarf_Die unit, Dwarf_Die function) {
  Dwarf_Attribute attribute;
  const char* producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
  if (producer == nullptr || std::string_view(producer).find("clang") == std::string_view::npos) {
    return false;
  }
  return !is_c_family(dwarf_srclang(&unit)) || flag_attribute(function, DW_AT_call_all_calls) ||
         flag_attribute(function, DW_AT_GNU_all_call_sites);
}

}  // namespace

// The compilation units by address. Clang writes no .debug_aranges, so libdw's lookup will not do.
class DebugInfo::Units {
 public:
  struct Unit {
    LinkAddr start;
    LinkAddr end;
    Dwarf_Die die;
    Dwarf_Die contents;  // the same, or its other half in a .dwo file
  };

  explicit Units(int fd) : dwarf_(dwarf_begin(fd, DWARF_C_READ), dwarf_end) {
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    Dwarf_Die split;
    std::uint8_t type = 0;
    while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, &type, &die, &split) == 0) {
      if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
      const Dwarf_Die contents = type == DW_UT_skeleton && split.addr != nullptr ? split : die;
      for_each_code_range(die, [&](LinkAddr start, LinkAddr end) {
        if (start < end) units_.push_back({start, end, die, contents});
      });
    }
    std::stable_sort(units_.begin(), units_.end(),
                     [](const Unit& a, const Unit& b) { return a.start < b.start; });
  }

  std::optional<Unit> unit_at(LinkAddr address) const {
    const auto after = std::partition_point(units_.begin(), units_.end(),
                                            [&](const Unit& u) { return u.start <= address; });
    if (after == units_.begin() || address >= after[-1].end) return std::nullopt;
    return after[-1];
  }

  std::optional<Dwarf_Die> function_at(const Unit& unit, LinkAddr start) {
    if (indexed_.insert(unit.die.addr).second) index_functions(unit.contents, false, 0);
    if (!functions_.contains(start) && indexed_deeply_.insert(unit.die.addr).second) {
      index_functions(unit.contents, true, 0);
    }
    const auto found = functions_.find(start);
    return found != functions_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  // Nearly all functions are outside other functions and classes; lambdas are not.
  void index_functions(Dwarf_Die scope, bool deeply, int depth) {
    Dwarf_Die die;
    if (depth > 64) return;
    for (int end = dwarf_child(&scope, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_subprogram) {
        for_each_code_range(die, [&](LinkAddr start, LinkAddr) { functions_.emplace(start, die); });
      }
      if (deeply || tag == DW_TAG_namespace) index_functions(die, deeply, depth + 1);
    }
  }

  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
  std::vector<Unit> units_;
  std::unordered_set<const void*> indexed_;
  std::unordered_set<const void*> indexed_deeply_;
  std::unordered_map<LinkAddr, Dwarf_Die> functions_;
};

DebugInfo::DebugInfo(const ElfFile& file, const ElfFile* debug_file) {
  for (const ElfFile* source : {&file, debug_file}) {
    if (source != nullptr && (source->find_section(".debug_info") != nullptr ||
                              source->find_section(".zdebug_info") != nullptr)) {
      units_ = std::make_unique<Units>(source->fd());
      return;
    }
  }
}

DebugInfo::~DebugInfo() = default;

std::optional<Prototype> DebugInfo::prototype(LinkAddr start) const {
  auto unit = units_ ? units_->unit_at(start) : std::nullopt;
  if (!unit) return std::nullopt;
  const int language = dwarf_srclang(&unit->contents);
  if (language == DW_LANG_Mips_Assembler) return std::nullopt;  // any assembly: it has no types
  const auto function = units_->function_at(*unit, start);
  if (!function) return std::nullopt;
  Prototype prototype{
      .parameters = read_parameters(*function, start),
      .result = passed_type_of(*function),
      .follows_convention =
          is_c_family(language) &&
          number_attribute(*function, DW_AT_calling_convention).value_or(DW_CC_normal) ==
              DW_CC_normal,
      .is_optimised_by_llvm = is_optimised_by_llvm(unit->contents, *function)};
  if (language == DW_LANG_Go) {
    const auto dies = parameter_dies(abstract_origin(*function));
    if (std::any_of(dies.begin(), dies.end(), is_go_result)) prototype.result.emplace();
    return prototype;
  }
  // With -g1, every function looks like `void f(void)`: only a unit with types is believed.
  if (prototype.parameters.empty() && !prototype.result &&
      !flag_attribute(*function, DW_AT_prototyped)) {
    const auto siblings = child_dies(unit->contents);
    const auto is_type = [](Dwarf_Die die) { return dwarf_tag(&die) == DW_TAG_base_type; };
    if (std::none_of(siblings.begin(), siblings.end(), is_type)) return std::nullopt;
  }
  return prototype;
}

std::optional<SourceLine> DebugInfo::line(LinkAddr address) const {
  auto unit = units_ ? units_->unit_at(address) : std::nullopt;
  Dwarf_Line* row = unit ? dwarf_getsrc_die(&unit->die, raw(address)) : nullptr;
  const char* path = dwarf_linesrc(row, nullptr, nullptr);
  SourceLine line;
  if (!unit || path == nullptr || dwarf_lineno(row, &line.number) != 0 || line.number <= 0) {
    return std::nullopt;
  }
  line.path = path;
  Dwarf_Attribute attribute;
  const char* directory = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
  if (path[0] != '/' && directory != nullptr && directory[0] == '/') {
    line.path = std::string(directory) + "/" + path;
  }
  return line;
}

}  // namespace sdt
