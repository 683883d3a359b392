#include "elf/dwarf_types.h"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace sdt {
namespace {

using Passing = PassedType::Passing;

// The type of `typed` without its typedefs and qualifiers.
std::optional<Dwarf_Die> bare_type_of(Dwarf_Die typed) {
  auto type = referenced_die(typed, DW_AT_type);
  if (!type || dwarf_peel_type(&*type, &*type) != 0) return std::nullopt;
  if (const auto in_type_unit = referenced_die(*type, DW_AT_signature)) return in_type_unit;
  return type;
}

bool is_record_tag(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool is_reference_tag(int tag) {
  return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

std::string_view die_name(Dwarf_Die die) {
  const char* name = dwarf_diename(&die);
  return name != nullptr ? name : "";
}

std::optional<Dwarf_Word> type_size(Dwarf_Die type) {
  if (dwarf_tag(&type) == DW_TAG_unspecified_type) return 8;  // nullptr_t
  if (dwarf_tag(&type) == DW_TAG_ptr_to_member_type) {
    auto member = bare_type_of(type);
    return member && dwarf_tag(&*member) == DW_TAG_subroutine_type ? 16 : 8;
  }
  Dwarf_Word size = 0;
  return dwarf_aggregate_size(&type, &size) == 0 ? std::optional(size) : std::nullopt;
}

std::optional<Type> scalar_type(Dwarf_Die type, Dwarf_Word size) {
  const int tag = dwarf_tag(&type);
  if (size != 1 && size != 2 && size != 4 && size != 8) return std::nullopt;
  const auto width = static_cast<std::uint8_t>(size);
  if (tag == DW_TAG_pointer_type) {
    const auto pointee = bare_type_of(type);
    return Type{pointee && die_name(*pointee) == "char" ? Kind::string : Kind::pointer, width};
  }
  if (is_reference_tag(tag) || tag == DW_TAG_unspecified_type) return Type{Kind::pointer, width};
  if (tag == DW_TAG_enumeration_type) {
    type = bare_type_of(type).value_or(type);
  } else if (tag != DW_TAG_base_type) {
    return std::nullopt;
  }
  switch (number_attribute(type, DW_AT_encoding).value_or(DW_ATE_signed)) {
    case DW_ATE_boolean:
      return Type{Kind::boolean, width};
    case DW_ATE_float:
      return size >= 4 ? std::optional(Type{Kind::floating, width}) : std::nullopt;
    case DW_ATE_signed:
    case DW_ATE_signed_char:
      return Type{Kind::integer, width, true};
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
      return Type{Kind::integer, width};
    default:
      return std::nullopt;
  }
}

// Whether `method` is a destructor, or a copy or move constructor, that somebody wrote.
bool is_written_special_member(Dwarf_Die method, Dwarf_Die record) {
  if (flag_attribute(method, DW_AT_artificial) || flag_attribute(method, DW_AT_deleted) ||
      number_attribute(method, DW_AT_defaulted) == DW_DEFAULTED_in_class) {
    return false;
  }
  if (die_name(method).starts_with('~')) return true;
  const std::string_view record_name = die_name(record);
  if (die_name(method) != record_name.substr(0, record_name.find('<'))) return false;
  auto parameters = child_dies(method);
  std::erase_if(parameters, [](Dwarf_Die die) {
    return dwarf_tag(&die) != DW_TAG_formal_parameter || flag_attribute(die, DW_AT_artificial);
  });
  auto reference = parameters.size() == 1 ? bare_type_of(parameters[0]) : std::nullopt;
  if (!reference || !is_reference_tag(dwarf_tag(&*reference))) return false;
  const auto source = bare_type_of(*reference);
  return source && die_name(*source) == record_name;
}

// The convention's classification of a value: what lies in each of its first two eightbytes.
class Classifier {
 public:
  void add(Dwarf_Die type, Dwarf_Word offset, int depth = 0) {
    const auto size = type_size(type);
    const int tag = dwarf_tag(&type);
    if (!size || depth > 32 || ++steps_ > 10'000) {
      is_unknown_ = true;
      return;
    }
    alignment_ = std::max(alignment_, number_attribute(type, DW_AT_alignment).value_or(1));
    if (is_record_tag(tag)) {
      add_record(type, offset, depth);
    } else if (tag == DW_TAG_array_type) {
      add_array(type, offset, *size, depth);
    } else {
      add_scalar(type, offset, *size);
    }
  }

  [[nodiscard]] PassedType result(Dwarf_Word size) const {
    PassedType passed{.size = size, .alignment = alignment_};
    if (is_nontrivial_) {
      passed.passing = Passing::reference;
    } else if (is_unknown_) {
      passed.passing = Passing::unknown;
    } else if (size > 16 || is_misaligned_) {
      passed.passing = Passing::memory;
    } else if (has_x87_) {
      passed.passing = Passing::x87;
    } else {
      passed.passing = Passing::registers;
      passed.integer_registers = std::count(words_.begin(), words_.end(), Word::integer);
      passed.vector_registers = std::count(words_.begin(), words_.end(), Word::vector);
    }
    return passed;
  }

 private:
  enum class Word : std::uint8_t { empty, vector, integer };  // the greater wins

  void mark(Dwarf_Word offset, Dwarf_Word size, Word word) {
    for (Dwarf_Word i = offset / 8; i < words_.size() && i * 8 < offset + size; ++i) {
      words_[i] = std::max(words_[i], word);
    }
  }

  void add_scalar(Dwarf_Die type, Dwarf_Word offset, Dwarf_Word size) {
    const Dwarf_Word encoding = number_attribute(type, DW_AT_encoding).value_or(DW_ATE_unsigned);
    const bool is_complex = encoding == DW_ATE_complex_float;
    const bool is_pair = is_complex || dwarf_tag(&type) == DW_TAG_ptr_to_member_type;
    const Dwarf_Word natural = std::max<Dwarf_Word>(is_pair ? size / 2 : size, 1);
    alignment_ = std::max(alignment_, natural);
    is_misaligned_ |= offset % natural != 0;
    if (encoding != DW_ATE_float && encoding != DW_ATE_decimal_float && !is_complex) {
      mark(offset, size, Word::integer);
    } else if (size > 16) {
      is_unknown_ = true;
    } else if (die_name(type) == "long double") {
      has_x87_ = true;
    } else {
      mark(offset, is_complex ? size : 1, Word::vector);
    }
  }

  void add_array(Dwarf_Die type, Dwarf_Word offset, Dwarf_Word size, int depth) {
    if (flag_attribute(type, DW_AT_GNU_vector)) {
      is_unknown_ |= size > 16;  // it depends on the compiler's flags
      alignment_ = std::max(alignment_, size);
      return mark(offset, 1, Word::vector);
    }
    const auto element = bare_type_of(type);
    const Dwarf_Word step = element ? type_size(*element).value_or(0) : 0;
    if (!element || step == 0) return;
    for (Dwarf_Word at = 0; at < std::min<Dwarf_Word>(size, 16); at += step) {
      add(*element, offset + at, depth + 1);
    }
  }

  void add_record(Dwarf_Die record, Dwarf_Word offset, int depth) {
    // Clang says how a class is passed; for GCC it follows from the members.
    const auto stated = number_attribute(record, DW_AT_calling_convention);
    const bool was_nontrivial = is_nontrivial_;
    for (Dwarf_Die child : child_dies(record)) {
      const int tag = dwarf_tag(&child);
      is_nontrivial_ |= number_attribute(child, DW_AT_virtuality).value_or(0) != 0;
      if (tag == DW_TAG_subprogram) {
        is_nontrivial_ |= is_written_special_member(child, record);
      } else if ((tag == DW_TAG_member && !flag_attribute(child, DW_AT_declaration)) ||
                 tag == DW_TAG_inheritance) {
        add_member(child, offset, depth);
      }
    }
    if (stated) is_nontrivial_ = was_nontrivial || stated == DW_CC_pass_by_reference;
  }

  void add_member(Dwarf_Die member, Dwarf_Word offset, int depth) {
    offset += number_attribute(member, DW_AT_data_member_location).value_or(0);
    if (dwarf_hasattr(&member, DW_AT_bit_size) != 0) {
      offset += number_attribute(member, DW_AT_data_bit_offset).value_or(0) / 8;
      mark(offset, 1, Word::integer);
    } else if (const auto type = bare_type_of(member)) {
      add(*type, offset, depth + 1);
    } else {
      is_unknown_ = true;
    }
  }

  std::array<Word, 2> words_{};
  Dwarf_Word alignment_ = 8;
  int steps_ = 0;
  bool is_unknown_ = false;
  bool is_nontrivial_ = false;
  bool is_misaligned_ = false;
  bool has_x87_ = false;
};

}  // namespace

std::optional<Dwarf_Die> referenced_die(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, attribute, &found), &target) == nullptr) {
    return std::nullopt;
  }
  return target;
}

std::optional<Dwarf_Word> number_attribute(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, attribute, &found), &number) != 0) {
    return std::nullopt;
  }
  return number;
}

bool flag_attribute(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  bool flag = false;
  return dwarf_formflag(dwarf_attr_integrate(&die, attribute, &found), &flag) == 0 && flag;
}

std::vector<Dwarf_Die> child_dies(Dwarf_Die die) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int end = dwarf_child(&die, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  return children;
}

std::optional<PassedType> passed_type_of(Dwarf_Die typed) {
  const auto type = bare_type_of(typed);
  if (!type) {
    // A typedef of void is void; a type that cannot be read is not.
    auto named = referenced_die(typed, DW_AT_type);
    const bool is_void = named ? dwarf_peel_type(&*named, &*named) == 1
                               : dwarf_hasattr_integrate(&typed, DW_AT_type) == 0;
    return is_void ? std::nullopt : std::optional(PassedType{});
  }
  const auto size = type_size(*type);
  if (!size) return PassedType{};
  if (const auto scalar = scalar_type(*type, *size)) return passed_scalar(*scalar);

  Classifier classifier;
  classifier.add(*type, 0);
  PassedType passed = classifier.result(*size);
  if (passed.integer_registers == 1 && (*size == 1 || *size == 2 || *size == 4 || *size == 8)) {
    passed.shown_as = Type{Kind::integer, static_cast<std::uint8_t>(*size)};
  }
  return passed;
}

}  // namespace sdt
