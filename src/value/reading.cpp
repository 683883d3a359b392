#include "value/reading.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "value/library_types.h"

namespace sdt {
namespace {

using Form = DataType::Form;
using Members = std::vector<std::pair<std::string, TypedValue>>;

void add_members(const TypedValue& record, int depth, int& room, Members& all) {
  const std::vector<DataType::Member> members = record.type->members();
  for (const DataType::Member& member : members) {
    const auto is_it = [&](const auto& known) { return known.first == member.name; };
    if (--room < 0) return;
    if (member.name.empty() || member.name.starts_with("_vptr") ||
        std::any_of(all.begin(), all.end(), is_it))
      continue;
    all.emplace_back(member.name, part_of(record, member));
  }
  for (const DataType::Member& member : members) {
    if (member.name.empty() && depth < 16)
      add_members(part_of(record, member), depth + 1, room, all);
  }
}

// What comes before the name of a member.
std::string chain_to(const std::string& written) {
  const auto is_chain = [](std::string_view text) {
    return text.find_first_of("*&+/( ") == std::string_view::npos;
  };
  if (written.starts_with('*') && is_chain(written.substr(1))) return written.substr(1) + "->";
  return is_chain(written) ? written + "." : "(" + written + ").";
}

void add_leaves(const TypedValue& whole, const std::string& written, int depth, Leaves& leaves) {
  const TypedValue value = unwrapped(whole, written);
  const auto add = [&](std::string name, TypedValue leaf) {
    leaves.is_cut |= leaves.found.size() == kMostShownMembers;
    if (leaves.found.size() < kMostShownMembers)
      leaves.found.emplace_back(std::move(name), std::move(leaf));
  };
  if (reading_of(value, written)) return add(written, value);
  if (const auto sequence = as_sequence(value)) {
    return add("len(" + written + ")", computed_value(plain_type(kWord), sequence->count));
  }
  if (depth == kShownDepth || leaves.found.size() == kMostShownMembers)
    return void(leaves.is_cut = true);
  for (const auto& [name, member] : members_of(value))
    add_leaves(member, chain_to(written) + name, depth + 1, leaves);
  const TypeRef element = value.type->form == Form::array ? value.type->target() : nullptr;
  const std::uint64_t size = element ? element->size().value_or(0) : 0;
  leaves.is_cut |= value.type->count > kMostShownElements;
  for (std::uint64_t i = 0;
       size != 0 && i < std::min<std::uint64_t>(value.type->count, kMostShownElements); ++i) {
    add_leaves(part_of(value, {"", element, 8 * i * size}), fmt::format("{}[{}]", written, i),
               depth + 1, leaves);
  }
}

}  // namespace

bool is_char(const TypeRef& type) {
  return type && type->form == Form::scalar && type->name == "char";
}

Formula library_text(const TypedValue& value, const std::string& written) {
  const bool is_indirect = value.type->form == Form::pointer || value.type->form == Form::reference;
  const TypeRef type = is_indirect ? value.type->target() : value.type;
  if (!type || !is_named_as_text(*type)) return {};
  const auto text =
      as_sequence(is_indirect ? value_in_memory(type, read_scalar(value), written) : value);
  return text ? text_at(text->start, text->count) : Formula{};
}

std::optional<Formula> reading_of(const TypedValue& value, const std::string& written) {
  const TypedValue plain = unwrapped(value, written);
  const DataType& type = *plain.type;
  if (const Formula text = type.form == Form::record ? library_text(plain, written) : Formula{})
    return text;
  if (type.form == Form::pointer && is_char(type.target())) return text_at(read_scalar(plain), {});
  if (type.form == Form::array && is_char(type.target())) {
    // One element is the old spelling of a flexible array member, so it is no bound.
    return make_formula({.op = FormulaNode::Op::text,
                         .type = kText,
                         .left = address_of(plain),
                         .number = type.count > 1 ? type.count : 0});
  }
  if (type.form == Form::scalar && type.scalar.kind == Kind::string)
    return plain.pieces.front().formula;
  if (type.form == Form::scalar || type.form == Form::pointer) return read_scalar(plain);
  return std::nullopt;
}

Members members_of(const TypedValue& record) {
  Members all;
  int room = 4096;
  add_members(record, 0, room, all);
  return all;
}

Leaves leaves_of(const TypedValue& value, const std::string& written) {
  Leaves leaves;
  add_leaves(value, written, 0, leaves);
  return leaves;
}

}  // namespace sdt
