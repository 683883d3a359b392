#include "dwarf/types.h"

#include <dwarf.h>

#include <algorithm>
#include <utility>

#include "dwarf/dies.h"

namespace sdt {
namespace {

constexpr Dwarf_Word kComplexInteger = DW_ATE_lo_user;
constexpr Passing kInMemory{Passing::Way::memory};
constexpr Passing kByReference{Passing::Way::reference};

std::optional<Dwarf_Word> type_size(Dwarf_Die type) {
  if (dwarf_tag(&type) == DW_TAG_unspecified_type) return 8;  // nullptr_t
  if (dwarf_tag(&type) == DW_TAG_ptr_to_member_type) {
    auto member = bare_type_of(type);
    return member && dwarf_tag(&*member) == DW_TAG_subroutine_type ? 16 : 8;
  }
  Dwarf_Word size = 0;
  return dwarf_aggregate_size(&type, &size) == 0 ? std::optional(size) : std::nullopt;
}

// Only its name tells a 16-byte float of the x87 from one of quadruple precision.
bool is_x87_name(const Processor& processor, std::string_view name) {
  return processor.has_x87 && (name.ends_with("long double") || name.ends_with("_Float64x") ||
                               name.ends_with("__float80"));
}

// Sets how a number or pointer is shown, if it can be.
void show_scalar(const Processor& processor, Dwarf_Die type, PassedType& passed) {
  const int tag = dwarf_tag(&type);
  const Dwarf_Word size = passed.size;
  if (size != 1 && size != 2 && size != 4 && size != 8 && size != 16) return;
  const auto width = static_cast<std::uint8_t>(std::min<Dwarf_Word>(size, 8));
  if (tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) {
    const auto pointee = tag == DW_TAG_pointer_type ? bare_type_of(type) : std::nullopt;
    passed.shown_as = {pointee && die_name(*pointee) == "char" ? Kind::string : Kind::pointer,
                       width};
    return;
  }
  if (tag == DW_TAG_enumeration_type) type = bare_type_of(type).value_or(type);
  const std::string_view name = die_name(type);
  // DWARF does not say which of its bits count.
  if (name.find("_BitInt") != name.npos || name.find("_ExtInt") != name.npos) return;
  const Dwarf_Word encoding = number_attribute(type, DW_AT_encoding).value_or(DW_ATE_signed);
  const bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
  if (encoding == DW_ATE_boolean) {
    passed.shown_as = {Kind::boolean, width};
  } else if (encoding == DW_ATE_float && size > 1 && name != "__bf16") {
    if (size == 2) passed.encoding = Encoding::binary16;
    if (size == 16)
      passed.encoding = is_x87_name(processor, name) ? Encoding::x87 : Encoding::binary128;
    passed.shown_as = parse_type(size == 4 ? "float" : "double");
  } else if (is_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
             encoding == DW_ATE_UTF) {
    if (size == 16) passed.encoding = Encoding::int128;
    passed.shown_as = {Kind::integer, width, is_signed};
  }
}

bool has_parts(Dwarf_Die type) {
  const int tag = dwarf_tag(&type);
  const Dwarf_Word encoding = number_attribute(type, DW_AT_encoding).value_or(0);
  return is_record(type) || tag == DW_TAG_array_type || tag == DW_TAG_ptr_to_member_type ||
         encoding == DW_ATE_complex_float || encoding == kComplexInteger;
}

// Takes a type apart, for the convention to say how it is passed.
class Classifier {
 public:
  Classifier(const Processor& processor, ClassDefinitions* definitions)
      : processor_(processor), definitions_(definitions) {}

  PassedType classify(Dwarf_Die type) {
    type = defined(type);
    add(type, 0, 0);
    const Dwarf_Word size = type_size(type).value_or(0);
    PassedType passed{
        .form = has_parts(type) ? PassedType::Form::aggregate : PassedType::Form::scalar,
        .size = size,
        .data_size = is_unknown_ ? ~0ULL : std::min(data_end_, size),
        .alignment = alignment_,
        .is_vector = flag_attribute(type, DW_AT_GNU_vector)};
    if (copying_ >= Copying::impossible) {
      passed.passings = {kByReference};
      // GCC copies a class to the stack if only its members or bases forbid that.
      if (copying_ == Copying::impossible && own_copying(type) != copying_) {
        passed.passings.push_back(kInMemory);
      }
      passed.data_size = std::max<Dwarf_Word>(passed.data_size, 1);
    } else if (!is_unknown_) {
      passed.passings = by_layout(type, size);
      if (copying_ == Copying::doubtful) passed.passings.push_back(kByReference);
    } else if (!is_record(type)) {
      passed.form = PassedType::Form::unknown;
    }
    if (passed.form == PassedType::Form::scalar) {
      show_scalar(processor_, type, passed);
    } else if (passed.data_size > 0 && passed.data_size <= 8) {
      const int width = size > 4 ? 8 : size > 2 ? 4 : static_cast<int>(size);
      passed.shown_as = {Kind::integer, static_cast<std::uint8_t>(width)};
    }
    return passed;
  }

 private:
  using Part = TypeLayout::Part::Kind;

  Dwarf_Die defined(Dwarf_Die type) {
    if (definitions_ == nullptr || dwarf_hasattr(&type, DW_AT_declaration) == 0) return type;
    return definitions_->find(type).value_or(type);
  }

  // For an array of a class that its unit only declares, as Clang's do.
  std::optional<Dwarf_Word> size_by_definition(Dwarf_Die array) {
    const auto element = bare_type_of(array);
    auto size = element ? type_size(defined(*element)) : std::nullopt;
    for (const Dwarf_Die range : child_dies(array)) {
      const auto count = number_attribute(range, DW_AT_count);
      if (!size || !count) return std::nullopt;
      *size *= *count;
    }
    return size;
  }

  std::vector<Passing> by_layout(Dwarf_Die type, Dwarf_Word size) {
    using WideComplex = TypeLayout::WideComplex;
    layout_.size = size;
    if (number_attribute(type, DW_AT_encoding) == DW_ATE_complex_float) {
      layout_.wide_complex = die_name(type) == "complex"               ? WideComplex::maybe_of_x87
                             : is_x87_name(processor_, die_name(type)) ? WideComplex::of_x87
                                                                       : WideComplex::none;
    }
    return processor_.classify(layout_);
  }

  void mark(Dwarf_Word offset, Dwarf_Word size, Part kind) {
    data_end_ = std::max(data_end_, offset + size);
    layout_.parts.push_back({kind, offset, size});
  }

  void align(Dwarf_Word offset, Dwarf_Word natural) {
    alignment_ = std::max(alignment_, natural);
    layout_.is_misaligned |= natural != 0 && offset % natural != 0;
  }

  void add(Dwarf_Die type, Dwarf_Word offset, int depth) {
    auto size = type_size(type);
    if (!size && dwarf_tag(&type) == DW_TAG_array_type) size = size_by_definition(type);
    if (!size || depth > 32 || ++steps_ > 10'000) {
      is_unknown_ = true;
      return;
    }
    alignment_ = std::max(alignment_, number_attribute(type, DW_AT_alignment).value_or(1));
    if (is_record(type)) {
      add_record(type, offset, depth);
    } else if (flag_attribute(type, DW_AT_GNU_vector)) {
      add_vector(offset, *size);
    } else if (dwarf_tag(&type) == DW_TAG_array_type) {
      add_array(type, offset, *size, depth);
    } else {
      add_scalar(type, offset, *size);
    }
  }

  void add_scalar(Dwarf_Die type, Dwarf_Word offset, Dwarf_Word size) {
    const Dwarf_Word encoding = number_attribute(type, DW_AT_encoding).value_or(DW_ATE_unsigned);
    const bool is_member_pointer = dwarf_tag(&type) == DW_TAG_ptr_to_member_type;
    align(offset, is_member_pointer ? 8 : has_parts(type) ? size / 2 : size);
    if (encoding == DW_ATE_complex_float) {
      mark(offset, size, Part::complex);
    } else if (encoding != DW_ATE_float && encoding != DW_ATE_decimal_float) {
      mark(offset, size, Part::integer);
    } else if (size == 16 && is_x87_name(processor_, die_name(type))) {
      mark(offset, size, Part::x87);
    } else {
      mark(offset, size, Part::floating);
    }
  }

  void add_vector(Dwarf_Word offset, Dwarf_Word size) {
    align(offset, size);
    mark(offset, size, Part::vector);
  }

  void add_array(Dwarf_Die type, Dwarf_Word offset, Dwarf_Word size, int depth) {
    const auto named = bare_type_of(type);
    if (!named) return;
    const Dwarf_Die element = defined(*named);
    const Dwarf_Word step = type_size(element).value_or(0);
    for (Dwarf_Word at = 0; step != 0 && at < size && (at < 16 || (at / step < 4 && size <= 64));
         at += step) {
      add(element, offset + at, depth + 1);
    }
  }

  void add_record(Dwarf_Die record, Dwarf_Word offset, int depth) {
    const Copying outer = std::exchange(copying_, Copying::trivial);
    const auto children = child_dies(record);
    is_unknown_ |= children.size() == kMostChildren;
    for (Dwarf_Die child : children) {
      const int tag = dwarf_tag(&child);
      if ((tag == DW_TAG_member && !flag_attribute(child, DW_AT_declaration)) ||
          tag == DW_TAG_inheritance) {
        add_member(child, offset, depth);
      }
    }
    // Clang says how a class is passed; for GCC it follows from the members.
    if (const auto stated = number_attribute(record, DW_AT_calling_convention)) {
      copying_ = stated == DW_CC_pass_by_reference ? Copying::by_code : Copying::trivial;
    } else {
      copying_ = std::max(copying_, own_copying(record));
    }
    copying_ = std::max(copying_, outer);
  }

  void add_member(Dwarf_Die member, Dwarf_Word offset, int depth) {
    offset += number_attribute(member, DW_AT_data_member_location).value_or(0);
    alignment_ = std::max(alignment_, number_attribute(member, DW_AT_alignment).value_or(1));
    if (const auto bits = number_attribute(member, DW_AT_bit_size)) {
      Dwarf_Word first = number_attribute(member, DW_AT_data_bit_offset).value_or(0);
      // Before DWARF 5 they are counted from the other end of the field's type.
      if (const auto above = number_attribute(member, DW_AT_bit_offset)) {
        first = 8 * number_attribute(member, DW_AT_byte_size).value_or(0) - *above - *bits;
      }
      mark(offset + first / 8, (first % 8 + *bits + 7) / 8, Part::integer);
    } else if (auto type = bare_type_of(member)) {
      if (dwarf_tag(&*type) == DW_TAG_array_type && has_no_length(*type)) return;
      add(defined(*type), offset, depth + 1);
    } else {
      is_unknown_ = true;
    }
  }

  // As in `char rest[]` and `char rest[0]`.
  static bool has_no_length(Dwarf_Die array) {
    Dwarf_Die range;
    if (dwarf_child(&array, &range) != 0) return false;
    const Dwarf_Word last = number_attribute(range, DW_AT_upper_bound).value_or(~0ULL);
    return number_attribute(range, DW_AT_count).value_or(last + 1) == 0;
  }

  const Processor& processor_;
  ClassDefinitions* definitions_;
  TypeLayout layout_;
  Dwarf_Word alignment_ = 8;
  Dwarf_Word data_end_ = 0;
  Copying copying_ = Copying::trivial;
  int steps_ = 0;
  bool is_unknown_ = false;
};

}  // namespace

PassedType scalar_reading(const Processor& processor, Dwarf_Die type) {
  PassedType passed{.size = type_size(type).value_or(0)};
  if (!has_parts(type)) show_scalar(processor, type, passed);
  return passed;
}

std::optional<PassedType> passed_type_of(const Processor& processor, Dwarf_Die typed,
                                         ClassDefinitions* definitions) {
  if (const auto type = bare_type_of(typed))
    return Classifier(processor, definitions).classify(*type);
  // A typedef of void is void; a type that cannot be read is not.
  auto named = referenced_die(typed, DW_AT_type);
  const bool is_void = named ? dwarf_peel_type(&*named, &*named) == 1
                             : dwarf_hasattr_integrate(&typed, DW_AT_type) == 0;
  return is_void ? std::nullopt : std::optional(PassedType{});
}

}  // namespace sdt
