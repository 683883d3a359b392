#include "site/argument.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace sdt {
namespace {

struct NamedType {
  std::string_view name;
  Type type;
};

constexpr auto kNamedTypes = std::to_array<NamedType>({
    {"int32", {Kind::integer, 4, true}},
    {"int64", {Kind::integer, 8, true}},
    {"uint32", {Kind::integer, 4, false}},
    {"uint64", {Kind::integer, 8, false}},
    {"int8", {Kind::integer, 1, true}},
    {"int16", {Kind::integer, 2, true}},
    {"uint8", {Kind::integer, 1, false}},
    {"uint16", {Kind::integer, 2, false}},
    {"bool", {Kind::boolean, 1, false}},
    {"ptr", {Kind::pointer, 8, false}},
    {"float", {Kind::floating, 4, false}},
    {"double", {Kind::floating, 8, false}},
    {"str", {Kind::string, 8, false}},
    {"bytes", {Kind::string, 8, false, Look::bytes}},
    {"ns", {Kind::integer, 8, true, Look::nanoseconds}},
});

}  // namespace

std::string_view type_name(Type type) {
  for (const auto& [name, known] : kNamedTypes) {
    if (known.kind != type.kind || known.look != type.look) continue;
    if (type.kind == Kind::integer && type.look == Look::plain && known != type) continue;
    if (type.kind == Kind::floating && known.size != type.size) continue;
    return name;
  }
  return "unknown";
}

std::optional<Type> parse_type(std::string_view name) {
  for (const NamedType& known : kNamedTypes) {
    if (known.name == name) return known.type;
  }
  return std::nullopt;
}

bool names_length_of(std::string_view length, std::string_view text) {
  if (text.empty() || !consume(length, text)) return false;
  consume(length, "_");
  return length == "len" || length == "length" || length == "Len" || length == "Length";
}

void bound_by_lengths(std::vector<Argument>& args) {
  for (Argument& text : args) {
    if (text.type.kind != Kind::string || text.length_index) continue;
    const auto length = std::find_if(args.begin(), args.end(), [&](const Argument& each) {
      return each.type.kind == Kind::integer && names_length_of(each.name, text.name) &&
             !std::holds_alternative<Unavailable>(each.location);
    });
    if (length != args.end()) text.bound_index = length - args.begin();
  }
}

void complete_names(std::vector<Argument>& args) {
  for (auto arg = args.begin(); arg != args.end(); ++arg) {
    const auto position = [&] { return std::to_string(arg - args.begin() + 1); };
    if (!is_identifier(arg->name)) arg->name = "arg" + position();
    const auto has_this_name = [&](const Argument& other) { return other.name == arg->name; };
    while (std::any_of(args.begin(), arg, has_this_name)) arg->name += "_" + position();
  }
}

}  // namespace sdt
