#include "dtrace/generate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace sdt {
namespace {

constexpr std::size_t kMostProbeArguments = 12;
constexpr std::size_t kLongestNoteName = 29;

struct GeneratedProbe {
  std::string provider;
  const ProbeDeclaration* declaration = nullptr;
  std::string macro;
  std::string semaphore;
  bool is_overloaded = false;
  bool may_have_no_arguments = false;

  [[nodiscard]] std::string label() const { return provider + ":" + declaration->name; }
};

std::string upper_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

// DTrace's rule: "query__start" of "db" is DB_QUERY_START.
std::string macro_name(const std::string& provider, std::string name) {
  for (auto at = name.find("__"); at != std::string::npos; at = name.find("__", at + 1)) {
    name.erase(at, 1);
  }
  return upper_case(provider + "_" + name);
}

bool same_parameters(const ProbeDeclaration& a, const ProbeDeclaration& b) {
  return std::equal(
      a.parameters.begin(), a.parameters.end(), b.parameters.begin(), b.parameters.end(),
      [](const ProbeParameter& x, const ProbeParameter& y) { return x.c_type == y.c_type; });
}

void check_argument_count(const GeneratedProbe& probe) {
  const auto count = probe.declaration->parameters.size();
  if (count <= kMostProbeArguments) return;
  throw Error({.subject = probe.label(),
               .cause = fmt::format("line {} declares {} arguments, and a marker takes at most {}",
                                    probe.declaration->line, count, kMostProbeArguments),
               .remedy = "pass a pointer to a struct, or split the probe"});
}

// One for each name, in the order of the file.
std::vector<GeneratedProbe> distinct_probes(const std::vector<ProviderDeclaration>& providers) {
  std::vector<GeneratedProbe> probes;
  std::map<std::string, std::size_t> by_label;
  std::map<std::string, std::string> owners;  // of each C name
  for (const auto& provider : providers) {
    for (const auto& declaration : provider.probes) {
      const GeneratedProbe probe{provider.name, &declaration,
                                 macro_name(provider.name, declaration.name),
                                 provider.name + "_" + declaration.name + "_semaphore"};
      check_argument_count(probe);
      const auto [known, is_new] = by_label.try_emplace(probe.label(), probes.size());
      if (!is_new) {
        auto& first = probes[known->second];
        if (!same_parameters(*first.declaration, declaration)) first.is_overloaded = true;
        if (declaration.parameters.empty()) first.may_have_no_arguments = true;
        continue;
      }
      for (const auto& name : {probe.macro, probe.macro + "_ENABLED", probe.semaphore}) {
        const auto [owner, is_free] = owners.try_emplace(name, probe.label());
        if (is_free) continue;
        throw Error({.subject = probe.label(),
                     .cause = fmt::format("line {} needs the name {}, which {} has already",
                                          declaration.line, name, owner->second),
                     .remedy = "rename one of the two probes"});
      }
      probes.push_back(probe);
    }
  }
  return probes;
}

// A type that the file does not define is left to the argument itself.
std::string converted(const ProbeParameter& parameter, const std::string& argument) {
  if (!parameter.type) return "(" + argument + ")";
  const Type type = *parameter.type;
  const auto call = [&](std::string_view kind) {
    return fmt::format("SDT_GENERATED1_{}({})", kind, argument);
  };
  switch (type.kind) {
    case Kind::boolean:
      return call("BOOL");
    case Kind::pointer:
      return call("POINTER");
    case Kind::string:
      return call("STRING");
    case Kind::floating:
      return call(type.size == 4 ? "FLOAT" : "DOUBLE");
    case Kind::integer:
      break;
  }
  return fmt::format("SDT_GENERATED1_{}INT({}, {})", type.is_signed ? "" : "U", 8 * type.size,
                     argument);
}

// What the note records: "key", or "key@2" where argument 2 is its length.
std::string note_name(const ProbeParameter& parameter) {
  const auto link = parameter.length_index ? "@" + std::to_string(*parameter.length_index) : "";
  return parameter.name.substr(0, kLongestNoteName - link.size()) + link;
}

std::string probe_macro(const GeneratedProbe& probe) {
  const auto labels = probe.provider + ", " + probe.declaration->name;
  if (probe.is_overloaded) {
    // Only where it is needed, as -Wpedantic objects to it.
    const bool may_be_empty = probe.may_have_no_arguments || probe.declaration->parameters.empty();
    return fmt::format("#define {}(...) \\\n  SDT_GENERATED1_UNDECLARED({}, {}__VA_ARGS__)\n",
                       probe.macro, labels, may_be_empty ? "##" : "");
  }
  const auto& parameters = probe.declaration->parameters;
  std::vector<std::string> formals;
  std::string names;
  std::string values;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    formals.push_back(fmt::format("sdt_arg{}", i + 1));
    names += fmt::format(", \"{}\"", note_name(parameters[i]));
    values += ", \\\n    " + converted(parameters[i], formals.back());
  }
  return fmt::format("#define {}({}) \\\n  SDT_GENERATED1_PROBE((~, ~{}), {}{})\n", probe.macro,
                     join(formals, ", "), names, labels, values);
}

std::string include_lines(const std::string& directory) {
  std::string on_path = "#include <sdt/detail/generated.h>\n";
  // An #include has no escapes.
  if (directory.empty() || directory.find_first_of("\"\n\\") != std::string::npos) return on_path;
  return fmt::format(
      "#if __has_include(\"{0}/sdt/detail/generated.h\")\n"
      "#include \"{0}/sdt/detail/generated.h\"\n"
      "#else\n{1}#endif\n",
      directory, on_path);
}

}  // namespace

// A macro's body never starts on the line of its name, which Erlang's makefile turns to lower case.
std::string generate_header(const std::vector<ProviderDeclaration>& providers,
                            const std::string& include_directory) {
  std::string text =
      "/* Generated by sdt-dtrace. Edit the provider file instead. */\n\n"
      "#ifndef _SDT_HAS_SEMAPHORES\n#define _SDT_HAS_SEMAPHORES 1\n#endif\n\n" +
      include_lines(include_directory);
  for (const auto& probe : distinct_probes(providers)) {
    text += fmt::format(
        "\n#ifndef {0}_ENABLED\n"
        "SDT_GENERATED1_SEMAPHORE({1})\n"
        "#define {0}_ENABLED() \\\n  SDT_GENERATED1_ENABLED({1})\n"
        "{2}#endif\n",
        probe.macro, probe.semaphore, probe_macro(probe));
  }
  return text;
}

std::string generate_semaphores(const std::vector<ProviderDeclaration>& providers) {
  // QEMU defines STAP_SDT_V2 so that its modules can test the executable's semaphores.
  std::string text =
      "#if !defined STAP_SDT_V1 && !defined STAP_SDT_V2\n"
      "#pragma GCC visibility push(hidden)\n"
      "#endif\n"
      "typedef unsigned short semaphore;\n";
  for (const auto& probe : distinct_probes(providers)) {
    text += fmt::format("semaphore {} __attribute__((section(\".probes\"), used)) = 0;\n",
                        probe.semaphore);
  }
  return text;
}

}  // namespace sdt
