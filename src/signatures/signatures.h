// Names and kinds for the arguments of markers and functions whose files have none.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "signatures/provider_file.h"
#include "site/site.h"

namespace sdt {

class Signatures {
 public:
  // A user's declarations: they come before the built-in ones, and before a marker's own note.
  void add(const ProviderFile& file);

  // Applies the declaration that has the marker's name and number of arguments; a description's
  // signature comes first. Returns a bit for each argument that has become a string through a
  // std::type_info.
  std::uint64_t declare(Site& site, std::uint8_t word_size);

  // A declared marker's arguments, as builtin/added/ reads those that are still unnamed.
  [[nodiscard]] std::vector<Argument> added_arguments(const Site& site, std::uint8_t word_size);
  // Scripts know such an argument as the integer `argN`, so it stays that. Its new name becomes
  // Argument::written and, where it is read otherwise, that reading becomes Argument::source.
  void add_names(Site& site, std::uint8_t word_size);

  // The user's declaration of the function that `site` is in: a probe of its name in a provider
  // named as its module, or else a C prototype.
  [[nodiscard]] std::optional<FunctionDeclaration> function_of(const Site& site) const;

 private:
  using Declarations = std::multimap<std::string, std::vector<ProbeParameter>>;

  static void add(const ProviderFile& file, Declarations& declarations);
  void load_built_in(const std::string& provider);

  Declarations given_;
  std::map<std::string, FunctionDeclaration> functions_;
  Declarations built_in_;
  Declarations added_;
  std::set<std::string> loaded_;
};

}  // namespace sdt
