// DTrace provider files: `provider shop { probe checkout(int user, const char *item); };`
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "site/argument.h"
#include "site/data_type.h"

namespace sdt {

constexpr std::size_t kMaxProviderFileSize = 16 << 20;
constexpr std::size_t kMaxParameters = 64;

struct ProbeParameter {
  std::string c_type;  // without the name and with macros expanded: "const char *"
  std::string name;    // empty where the file gives none
  // What `c_type` comes to through the file's typedefs. None for a type that the file does not
  // define, an enum, or a struct by value. Pointers and `long` have size 8.
  std::optional<Type> type;
  bool is_type_info = false;  // `std::type_info *`
  // A string `key` beside an integer `keylen` or `key_length` need not end in a NUL.
  std::optional<std::uint8_t> length_index;
  std::shared_ptr<const Enumerators> enumerators;  // of an enum that the file defines
};

struct ProbeDeclaration {
  std::string name;  // as written: "query__start"
  std::vector<ProbeParameter> parameters;
  std::size_t line = 0;
};

// A C prototype outside the providers: `int book(const char *guest, int nights);`
struct FunctionDeclaration {
  std::string name;
  std::vector<ProbeParameter> parameters;
  std::optional<ProbeParameter> result;  // none in a provider, where it cannot be written
};

struct ProviderDeclaration {
  std::string name;
  std::vector<ProbeDeclaration> probes;  // a name may repeat, with other parameters
};

struct ProviderFile {
  std::vector<ProviderDeclaration> providers;
  // The C declarations outside providers, in order and with macros expanded, each with its
  // semicolon: "typedef unsigned int Oid;".
  std::vector<std::string> declarations;
  std::vector<FunctionDeclaration> functions;  // those of them that are plain prototypes
  std::vector<std::string> includes;           // "<stdint.h>" or "\"types.h\""; they are not read
};

// Takes the text as written, or as the C preprocessor leaves it. `path` is only for messages.
// Throws an Error that points at the fault.
ProviderFile parse_provider_file(std::string_view text, const std::string& path);
// For --signatures, where C prototypes alone will do.
ProviderFile read_provider_file(const std::string& path);
std::string read_provider_text(const std::string& path);

// `other` is text that does not try to declare probes, such as a D script.
enum class ProviderContent : std::uint8_t { nothing, other, probes };
ProviderContent provider_content(std::string_view text, const std::string& path);

}  // namespace sdt
