// C declarations, read as far as needed to know how a value is shown.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "signatures/provider_file.h"
#include "signatures/tokens.h"

namespace sdt {

class CTypes {
 public:
  // Knows the types of <stdint.h> and <sys/types.h>, and D's `string`.
  explicit CTypes(const ProviderSource& source);

  // Takes what follows `typedef`, without the semicolon. One that it cannot read defines nothing:
  // the C preprocessor's output holds all of the system's.
  void define(Tokens declaration);

  // Takes any declaration, and remembers the enum that it begins with, if that has a tag and a
  // body.
  void define_enum(Tokens declaration);

  // Throws an Error that points at the fault.
  [[nodiscard]] ProbeParameter parameter(Tokens declaration) const;

  // None for a declaration that is no prototype, or one that it cannot read.
  [[nodiscard]] std::optional<FunctionDeclaration> function(Tokens declaration) const;

 private:
  struct Meaning {
    std::optional<Type> type;
    bool is_char = false;          // a pointer to it is a string
    bool is_type_info = false;     // the class itself
    bool names_type_info = false;  // a pointer to it
    std::shared_ptr<const Enumerators> enumerators;
  };
  struct Declarator {
    Meaning meaning;
    const Token* name = nullptr;
    const Token* stray = nullptr;  // the first token that has no place in it
  };

  // Takes them off the front of `tokens`. None if they name no type.
  std::optional<Meaning> read_specifiers(Tokens& tokens) const;
  static Declarator read_declarator(Tokens tokens, Meaning meaning);

  const ProviderSource& source_;
  std::unordered_map<std::string_view, Meaning> named_;
  std::unordered_map<std::string_view, std::shared_ptr<const Enumerators>> enums_;  // by tag
};

}  // namespace sdt
