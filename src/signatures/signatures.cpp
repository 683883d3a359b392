#include "signatures/signatures.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "site/signature.h"
#include "site/typed_value.h"

namespace sdt {
namespace {

struct BuiltInProvider {
  std::string_view name;
  bool is_added;  // a release has shown its markers without names
  std::string_view file_text;
};

constexpr BuiltInProvider kBuiltInProviders[] = {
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

bool is_unnamed(const Site& site, std::size_t index) {
  return site.args[index].name == fmt::format("arg{}", index + 1) &&
         site.args[index].written.empty();
}

void name_values(Argument& arg, const ProbeParameter& parameter) {
  if (!parameter.enumerators || arg.type.kind != Kind::integer) return;
  arg.source = std::make_shared<TypedValue>(computed_value(
      plain_type(arg.type, parameter.enumerators), value_at(arg.location, arg.type, arg.encoding)));
}

std::shared_ptr<const TypedValue> reading_of(const Argument& arg,
                                             const std::vector<Argument>& all) {
  const bool is_text = arg.type.kind == Kind::string;
  Formula value = value_at(arg.location, is_text ? Type{Kind::pointer, arg.type.size} : arg.type);
  if (is_text) {
    const Argument* length = arg.length_index ? &all[*arg.length_index] : nullptr;
    value =
        text_at(value, length != nullptr ? value_at(length->location, length->type) : Formula{});
  }
  return std::make_shared<TypedValue>(
      computed_value(plain_type(is_text ? kText : arg.type), value));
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
  if (!loaded_.insert(provider).second) return;
  for (const auto& [name, is_added, text] : kBuiltInProviders) {
    if (name == provider)
      add(parse_provider_file(text, provider + ".d"), is_added ? added_ : built_in_);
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
  const std::vector<ProbeParameter>& parameters = given != nullptr ? *given : *built_in;
  Signature signature(count);
  std::uint64_t type_infos = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const ProbeParameter& parameter = parameters[i];
    if (overrides || site.args[i].name == fmt::format("arg{}", i + 1)) {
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
  for (std::size_t i = 0; overrides && i < count; ++i) name_values(site.args[i], parameters[i]);
  return type_infos;
}

std::vector<Argument> Signatures::added_arguments(const Site& site, std::uint8_t word_size) {
  if (site.kind != SiteKind::marker) return site.args;
  load_built_in(site.provider);
  const auto* added =
      find_declaration(added_, declaration_key(site.provider, site.name), site.args.size());
  if (added == nullptr) return site.args;

  Site read = site;
  Signature signature(site.args.size());
  for (std::size_t i = 0; i < signature.size(); ++i) {
    const ProbeParameter& parameter = (*added)[i];
    const auto has_name = [&](const Argument& other) { return other.name == parameter.name; };
    if (!is_unnamed(site, i) || std::any_of(site.args.begin(), site.args.end(), has_name)) continue;
    signature[i].name = parameter.name;
    if (site.has_declared_types) continue;
    signature[i].type = parameter.type;
    read.args[i].length_index = parameter.length_index;
    name_values(read.args[i], parameter);
  }
  apply_signature(signature, word_size, read);
  return std::move(read.args);
}

void Signatures::add_names(Site& site, std::uint8_t word_size) {
  if (site.kind != SiteKind::marker) return;
  const std::vector<Argument> added = added_arguments(site, word_size);
  for (std::size_t i = 0; i < added.size(); ++i) {
    Argument& arg = site.args[i];
    if (added[i].name == arg.name) continue;
    arg.written = added[i].name;
    arg.source = added[i].type == arg.type ? added[i].source : reading_of(added[i], added);
  }
}

std::optional<FunctionDeclaration> Signatures::function_of(const Site& site) const {
  const auto probe = given_.find(declaration_key(site.provider, site.function));
  if (probe != given_.end()) return FunctionDeclaration{site.function, probe->second};
  const auto function = functions_.find(site.function);
  return function != functions_.end() ? std::optional(function->second) : std::nullopt;
}

}  // namespace sdt
