#include "dwarf/data_types.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <cstdlib>

#include "base/byte_reader.h"
#include "dwarf/dies.h"
#include "dwarf/types.h"
#include "site/formula.h"

namespace sdt {
namespace {

// One for each dimension; 0 where it is not a constant.
std::vector<std::uint64_t> array_counts(Dwarf_Die array) {
  std::vector<std::uint64_t> counts;
  for (Dwarf_Die range : child_dies(array)) {
    if (dwarf_tag(&range) != DW_TAG_subrange_type) continue;
    const auto last = number_attribute(range, DW_AT_upper_bound);
    counts.push_back(number_attribute(range, DW_AT_count).value_or(last ? *last + 1 : 0));
  }
  if (counts.empty()) counts.push_back(0);
  return counts;
}

std::string spell(std::optional<Dwarf_Die> type, int depth, std::size_t first_dimension = 0) {
  if (!type || depth > 16) return type ? "..." : "void";
  if (const auto in_type_unit = referenced_die(*type, DW_AT_signature)) type = in_type_unit;
  const std::string_view name = die_name(*type);
  const int tag = dwarf_tag(&*type);
  const auto inner = [&] { return spell(referenced_die(*type, DW_AT_type), depth + 1); };
  if (is_record(*type) || tag == DW_TAG_enumeration_type) {
    Dwarf_Die unit;
    const int language = dwarf_srclang(dwarf_diecu(&*type, &unit, nullptr, nullptr));
    const bool has_tags = language == DW_LANG_C89 || language == DW_LANG_C ||
                          language == DW_LANG_C99 || language == DW_LANG_C11;
    const char* word = !is_record(*type) ? "enum" : tag == DW_TAG_union_type ? "union" : "struct";
    if (has_tags || name.empty()) return fmt::format("{} {}", word, name.empty() ? "{...}" : name);
  }
  if (!name.empty()) return std::string(name);
  std::string text = tag != DW_TAG_subroutine_type ? inner() : "function";
  const char* const gap = text.ends_with('*') ? "" : " ";
  if (tag == DW_TAG_pointer_type) return text + gap + "*";
  if (tag == DW_TAG_reference_type) return text + gap + "&";
  if (tag == DW_TAG_rvalue_reference_type) return text + gap + "&&";
  if (tag == DW_TAG_const_type && !text.starts_with("const ")) {
    return text.ends_with('*') ? text + "const" : "const " + text;
  }
  if (tag != DW_TAG_array_type) return text;
  const std::vector<std::uint64_t> counts = array_counts(*type);
  for (std::size_t i = first_dimension; i < counts.size(); ++i) {
    text += counts[i] != 0 ? fmt::format("[{}]", counts[i]) : "[]";
  }
  return text;
}

std::optional<std::uint64_t> member_bit_offset(Dwarf_Die member) {
  if (const auto bits = number_attribute(member, DW_AT_data_bit_offset)) return bits;
  std::optional<std::uint64_t> bytes = 0;
  if (Dwarf_Attribute place; dwarf_attr(&member, DW_AT_data_member_location, &place) != nullptr) {
    Dwarf_Op* steps = nullptr;
    std::size_t length = 0;
    bytes = number_attribute(member, DW_AT_data_member_location);
    if (!bytes && dwarf_getlocation(&place, &steps, &length) == 0 && length == 1 &&
        steps->atom == DW_OP_plus_uconst) {
      bytes = steps->number;
    }
  }
  if (!bytes) return std::nullopt;
  // Before version 4, a bit-field counts from the highest bit of the unit that holds it.
  Dwarf_Attribute from_top;
  Dwarf_Sword skipped = 0;
  if (dwarf_attr(&member, DW_AT_bit_offset, &from_top) == nullptr) return 8 * *bytes;
  if (dwarf_formsdata(&from_top, &skipped) != 0) return std::nullopt;
  return 8 * (*bytes + number_attribute(member, DW_AT_byte_size).value_or(4)) - skipped -
         number_attribute(member, DW_AT_bit_size).value_or(0);
}

class DwarfType final : public DataType {
 public:
  // An array of several dimensions has, as its elements, itself without the first.
  DwarfType(Units& units, Dwarf_Die written, std::size_t dimension = 0)
      : units_(units.shared_from_this()), written_(written), die_(written), dimension_(dimension) {
    if (dwarf_peel_type(&written_, &die_) != 0) return;
    die_ = referenced_die(die_, DW_AT_signature).value_or(die_);
    name = die_name(die_);
    const int tag = dwarf_tag(&die_);
    if (is_record(die_)) {
      form = Form::record;
    } else if (tag == DW_TAG_array_type) {
      form = Form::array;
      count = array_counts(die_).at(dimension);
    } else if (tag == DW_TAG_pointer_type || tag == DW_TAG_unspecified_type) {
      form = Form::pointer;
      scalar = kAddress;
    } else if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
      form = Form::reference;
      scalar = kAddress;
    } else if (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) {
      const PassedType read = scalar_reading(units.processor(), die_);
      form = read.shown_as ? Form::scalar : Form::opaque;
      scalar = read.shown_as.value_or(Type{});
      encoding = read.encoding;
    }
  }

  [[nodiscard]] std::string spelling() const override { return spell(written_, 0, dimension_); }

  [[nodiscard]] std::optional<std::uint64_t> size() const override {
    if (form == Form::pointer || form == Form::reference) return scalar.size;
    if (form != Form::array) return number_attribute(defined(), DW_AT_byte_size);
    std::uint64_t elements = 1;
    const std::vector<std::uint64_t> counts = array_counts(die_);
    for (std::size_t i = dimension_; i < counts.size(); ++i) elements *= counts[i];
    Dwarf_Word each = 0;
    auto element = bare_type_of(die_);
    if (!element || elements == 0) return std::nullopt;
    if (dwarf_aggregate_size(&*element, &each) != 0) return std::nullopt;
    return elements * each;
  }

  [[nodiscard]] TypeRef target() const override {
    if (form == Form::array && dimension_ + 1 < array_counts(die_).size()) {
      return std::make_shared<DwarfType>(*units_, die_, dimension_ + 1);
    }
    return form != Form::scalar && bare_type_of(die_) ? data_type_of(*units_, die_) : nullptr;
  }

  [[nodiscard]] std::vector<Member> members() const override {
    std::vector<Member> all;
    for (Dwarf_Die child :
         form == Form::record ? child_dies(defined()) : std::vector<Dwarf_Die>{}) {
      const int tag = dwarf_tag(&child);
      const bool is_static = flag_attribute(child, DW_AT_declaration);
      if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || is_static) continue;
      const TypeRef type = data_type_of(*units_, child);
      const Dwarf_Word bits = number_attribute(child, DW_AT_bit_size).value_or(0);
      if (type == nullptr || bits > 64) continue;
      all.push_back({std::string(die_name(child)), type, member_bit_offset(child),
                     static_cast<std::uint8_t>(bits)});
    }
    return all;
  }

  [[nodiscard]] TypeRef template_argument() const override {
    for (Dwarf_Die child : child_dies(defined())) {
      if (dwarf_tag(&child) == DW_TAG_template_type_parameter) return data_type_of(*units_, child);
    }
    return nullptr;
  }

  [[nodiscard]] std::string enclosing_name() const override {
    Dwarf_Die die = die_;
    Dwarf_Die* scopes = nullptr;
    const int depth = dwarf_getscopes_die(&die, &scopes);
    const std::unique_ptr<Dwarf_Die, void (*)(void*)> owner(depth > 0 ? scopes : nullptr,
                                                            std::free);
    return depth > 2 ? std::string(die_name(scopes[1])) : "";
  }

  [[nodiscard]] std::shared_ptr<const Enumerators> enumerators() const override {
    if (Dwarf_Die die = die_; dwarf_tag(&die) != DW_TAG_enumeration_type) return nullptr;
    const auto names = std::make_shared<Enumerators>();
    for (const Dwarf_Die& child : child_dies(die_)) {
      if (const auto value = number_attribute(child, DW_AT_const_value)) {
        names->emplace(extend(*value, scalar.size, scalar.is_signed), die_name(child));
      }
    }
    return names;
  }

 private:
  [[nodiscard]] Dwarf_Die defined() const {
    Dwarf_Die die = die_;
    if (dwarf_hasattr(&die, DW_AT_declaration) == 0) return die;
    return units_->definitions().find(die, true).value_or(die);
  }

  std::shared_ptr<Units> units_;
  Dwarf_Die written_;
  Dwarf_Die die_;
  std::size_t dimension_;
};

}  // namespace

TypeRef data_type(Units& units, Dwarf_Die type) { return std::make_shared<DwarfType>(units, type); }

TypeRef data_type_of(Units& units, Dwarf_Die typed) {
  const auto type = referenced_die(typed, DW_AT_type);
  return type ? data_type(units, *type) : nullptr;
}

}  // namespace sdt
