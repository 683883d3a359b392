#include "signatures/signatures.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "site/signature.h"

namespace sdt {
namespace {

constexpr std::pair<std::string_view, std::string_view> kBuiltInProviders[] = {
#include "builtin_providers.inc"
};

// Some builds put DTrace's spelling, `gc-start`, in their notes.
std::string declaration_key(std::string_view provider, std::string_view name) {
  std::string key;
  for (const char c : fmt::format("{}:{}", provider, name)) {
    key += c == '-' ? std::string_view("__") : std::string_view(&c, 1);
  }
  return key;
}

const std::vector<ProbeParameter>* find_declaration(const auto& declarations,
                                                    const std::string& key, std::size_t count) {
  const auto [first, last] = declarations.equal_range(key);
  for (auto each = first; each != last; ++each) {
    if (each->second.size() == count) return &each->second;
  }
  return nullptr;
}

}  // namespace

void Signatures::add(const ProviderFile& file) {
  add(file, given_);
  for (const FunctionDeclaration& function : file.functions) {
    functions_.emplace(function.name, function);
  }
}

void Signatures::add(const ProviderFile& file, Declarations& declarations) {
  for (const ProviderDeclaration& provider : file.providers) {
    for (const ProbeDeclaration& probe : provider.probes) {
      declarations.emplace(declaration_key(provider.name, probe.name), probe.parameters);
    }
  }
}

void Signatures::load_built_in(const std::string& provider) {
  for (const auto& [name, text] : kBuiltInProviders) {
    if (name != provider || !loaded_.insert(provider).second) continue;
    add(parse_provider_file(text, provider + ".d"), built_in_);
  }
}

std::uint64_t Signatures::declare(Site& site, std::uint8_t word_size) {
  if (site.kind != SiteKind::marker) return 0;
  load_built_in(site.provider);
  const std::string key = declaration_key(site.provider, site.name);
  std::size_t count = 0;
  for (const Argument& arg : site.args) count += arg.is_length ? 0 : 1;
  const auto* given = find_declaration(given_, key, count);
  const auto* built_in = find_declaration(built_in_, key, count);
  if (given == nullptr && given_.contains(key)) {
    site.warnings.push_back(fmt::format(
        "it has {}, unlike its declaration in the provider file, which is therefore not used",
        counted(count, "argument")));
  }
  if (given == nullptr && built_in == nullptr) return 0;

  const bool overrides = !site.has_signature && (given != nullptr || !site.has_declared_types);
  Signature signature(count);
  std::uint64_t type_infos = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const ProbeParameter& parameter = (given != nullptr ? *given : *built_in)[i];
    const bool is_unnamed = site.args[i].name == fmt::format("arg{}", i + 1);
    if (overrides || is_unnamed) {
      // PostgreSQL's own file, for one, has types but no names.
      const bool borrows = parameter.name.empty() && built_in != nullptr;
      signature[i].name = borrows ? (*built_in)[i].name : parameter.name;
    }
    if (!overrides) continue;
    signature[i].type = parameter.type;
    if (parameter.length_index) site.args[i].length_index = parameter.length_index;
    if (parameter.is_type_info) type_infos |= std::uint64_t{1} << i;
  }
  apply_signature(signature, word_size, site);
  return type_infos;
}

std::optional<FunctionDeclaration> Signatures::function_of(const Site& site) const {
  const auto probe = given_.find(declaration_key(site.provider, site.function));
  if (probe != given_.end()) return FunctionDeclaration{site.function, probe->second};
  const auto function = functions_.find(site.function);
  return function != functions_.end() ? std::optional(function->second) : std::nullopt;
}

}  // namespace sdt
