#include "value/type_names.h"

#include "base/text.h"
#include "site/formula.h"

namespace sdt {

std::string_view without_type_keywords(std::string_view name) {
  for (const std::string_view keyword :
       {"const ", "volatile ", "struct ", "class ", "union ", "enum "}) {
    consume(name, keyword);
  }
  return name;
}

std::optional<TypeRef> built_in_type(std::string_view name) {
  constexpr std::pair<std::string_view, std::uint8_t> kIntegers[] = {
      {"char", 1}, {"short", 2},    {"short int", 2}, {"int", 4},
      {"long", 8}, {"long int", 8}, {"long long", 8}};
  consume(name, "const ");
  if (name == "void") return TypeRef();
  if (name == "char") return char_type();
  if (name == "str") return pointer_to(char_type());
  if (name == "size_t" || name == "uintptr_t") return plain_type(kWord);
  if (name == "ssize_t" || name == "intptr_t") return plain_type(kSignedWord);
  if (name == "unsigned") name = "unsigned int";
  const bool is_signed = !consume(name, "unsigned ");
  consume(name, "signed ");
  for (const auto& [known, size] : kIntegers) {
    if (name == known) return plain_type({Kind::integer, size, is_signed});
  }
  if (name.ends_with("_t") && name.find("int") <= 1) name.remove_suffix(2);
  const auto type = parse_type(name);
  return type && type->kind != Kind::string ? std::optional(plain_type(*type)) : std::nullopt;
}

}  // namespace sdt
