#include "signatures/provider_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/text.h"
#include "base/unique_fd.h"
#include "signatures/c_types.h"
#include "signatures/preprocessor.h"
#include "signatures/tokens.h"

namespace sdt {
namespace {

constexpr const char* kProviderForm = "write `provider NAME { probe NAME(TYPE name, ...); };`";

bool holds_length_of(const ProbeParameter& length, const ProbeParameter& text) {
  return (!length.type || length.type->kind == Kind::integer) &&
         names_length_of(length.name, text.name);
}

void link_lengths(std::vector<ProbeParameter>& parameters) {
  for (ProbeParameter& text : parameters) {
    if (!text.type || text.type->kind != Kind::string || text.is_type_info) continue;
    const auto length = std::find_if(parameters.begin(), parameters.end(),
                                     [&](const auto& each) { return holds_length_of(each, text); });
    if (length != parameters.end()) text.length_index = length - parameters.begin();
  }
}

class ProviderParser {
 public:
  explicit ProviderParser(const ProviderSource& source)
      : source_(source), text_(preprocess(source)), rest_(text_.tokens), types_(source) {}

  ProviderFile parse() {
    file_.includes = std::move(text_.includes);
    while (!rest_.empty()) {
      if (accept("provider")) {
        parse_provider();
      } else if (!accept(";")) {
        parse_declaration();
      }
    }
    return std::move(file_);
  }

 private:
  [[nodiscard]] bool is_at(std::string_view text, std::size_t ahead = 0) const {
    return ahead < rest_.size() && rest_[ahead].text == text;
  }

  Tokens take(std::size_t count) {
    const Tokens taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  bool accept(std::string_view text) { return is_at(text) && !take(1).empty(); }

  [[nodiscard]] Error expected(std::string_view what) const {
    const std::string found = rest_.empty() ? "the end" : fmt::format("'{}'", rest_[0].text);
    return source_.fault((rest_.empty() ? text_.tokens.back() : rest_[0]).position,
                         fmt::format("expected {}, found {}", what, found), kProviderForm);
  }

  void expect(std::string_view text) {
    if (!accept(text)) throw expected(fmt::format("'{}'", text));
  }

  // In C the name follows `prefix`, so with one it may start with a digit.
  std::string take_name(std::string_view what, std::string_view prefix = "") {
    if (rest_.empty() || !is_identifier(std::string(prefix).append(rest_[0].text)))
      throw expected(what);
    std::string name(take(1)[0].text);
    if (is_at("-")) {
      throw source_.fault(rest_[0].position, "a name cannot hold a dash", "write it as __");
    }
    return name;
  }

  // What lies between the bracket at the front and its partner.
  Tokens take_brackets() {
    const std::size_t length = bracket_length(rest_);
    const std::string_view partner = is_at("(") ? ")" : is_at("[") ? "]" : "}";
    if (length == 0 || rest_[length - 1].text != partner) {
      throw source_.fault(rest_[0].position,
                          fmt::format("this '{}' is never closed", rest_[0].text),
                          fmt::format("add the '{}'", partner));
    }
    return take(length).subspan(1, length - 2);
  }

  void parse_provider() {
    ProviderDeclaration provider{.name = take_name("the provider's name")};
    expect("{");
    while (!accept("}")) {
      if (accept(";")) continue;
      if (!accept("probe")) throw expected("'probe' or '}'");
      provider.probes.push_back(parse_probe());
    }
    file_.providers.push_back(std::move(provider));
  }

  ProbeDeclaration parse_probe() {
    ProbeDeclaration probe{.name = take_name("the probe's name", "_")};
    if (!is_at("(")) throw expected("'('");
    const std::size_t position = rest_[0].position;
    probe.line = source_.line_of(position);
    const Tokens list = take_brackets();
    if (!list.empty() && !(list.size() == 1 && list[0].text == "void")) {
      for (const Tokens parameter : split_at_commas(list)) {
        if (parameter.empty()) {
          throw source_.fault(position, "a parameter is missing", "remove the extra comma");
        }
        probe.parameters.push_back(types_.parameter(parameter));
      }
    }
    if (probe.parameters.size() > kMaxParameters) {
      throw source_.fault(position, fmt::format("more than {} parameters", kMaxParameters),
                          "a marker can have 12");
    }
    link_lengths(probe.parameters);
    // DTrace's translated arguments: the program passes only the first list.
    if (accept(":")) {
      if (!is_at("(")) throw expected("'('");
      take_brackets();
    }
    return probe;
  }

  // Any C declaration is passed over, but not what looks like a misspelt provider.
  void refuse_stray_words() const {
    const bool is_tagged = is_at("struct") || is_at("union") || is_at("enum") || is_at("typedef") ||
                           is_at("__extension__");
    if (!is_identifier(rest_[0].text) || is_at("probe") || (is_at("{", 2) && !is_tagged)) {
      throw expected("'provider'");
    }
  }

  void parse_declaration() {
    refuse_stray_words();
    const Tokens start = rest_;
    bool follows_parameters = false;
    while (!is_at(";")) {
      if (rest_.empty() || (is_at("provider") && is_at("{", 2))) throw expected("';'");
      const bool is_function_body = is_at("{") && follows_parameters && start[0].text != "typedef";
      follows_parameters = is_at("(");
      if (is_at("(") || is_at("[") || is_at("{")) {
        take_brackets();
      } else {
        take(1);
      }
      if (is_function_body) return;
    }
    Tokens declaration = start.first(start.size() - rest_.size());
    file_.declarations.push_back(spell(declaration) + ";");
    if (declaration[0].text == "__extension__") declaration = declaration.subspan(1);
    types_.define_enum(declaration);
    if (!declaration.empty() && declaration[0].text == "typedef") {
      types_.define(declaration.subspan(1));
    } else if (auto function = types_.function(declaration)) {
      link_lengths(function->parameters);
      file_.functions.push_back(std::move(*function));
    }
  }

  const ProviderSource& source_;
  Preprocessed text_;
  Tokens rest_;
  CTypes types_;
  ProviderFile file_;
};

Error lacks_provider(const std::string& path) {
  return Error({.subject = path, .cause = "it declares no provider", .remedy = kProviderForm});
}

ProviderSource source_within_limit(std::string_view text, const std::string& path) {
  if (text.size() <= kMaxProviderFileSize) return {text, path};
  throw Error({.subject = path,
               .cause = fmt::format("larger than {} MiB", kMaxProviderFileSize >> 20),
               .remedy = "name a DTrace provider file"});
}

}  // namespace

ProviderContent provider_content(std::string_view text, const std::string& path) {
  const ProviderSource source = source_within_limit(text, path);
  const std::vector<Token> tokens = preprocess(source).tokens;
  if (tokens.empty()) return ProviderContent::nothing;
  const bool has_keyword = std::any_of(tokens.begin(), tokens.end(), [](const Token& token) {
    return token.text == "provider" || token.text == "probe";
  });
  return has_keyword ? ProviderContent::probes : ProviderContent::other;
}

ProviderFile parse_provider_file(std::string_view text, const std::string& path) {
  ProviderFile file = ProviderParser(source_within_limit(text, path)).parse();
  if (file.providers.empty()) throw lacks_provider(path);
  return file;
}

// A pipe is welcome, as in `<(cpp probes.d)`; so the size is known only by reading.
std::string read_provider_text(const std::string& path) {
  const UniqueFd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) throw system_error(path, "open", errno);
  std::string text;
  char block[65536];
  while (text.size() <= kMaxProviderFileSize) {
    const ssize_t size = ::read(fd.get(), block, sizeof block);
    if (size < 0) throw system_error(path, "read", errno);
    if (size == 0) break;
    text.append(block, size);
  }
  return text;
}

ProviderFile read_provider_file(const std::string& path) {
  ProviderFile file = ProviderParser(source_within_limit(read_provider_text(path), path)).parse();
  if (file.providers.empty() && file.functions.empty()) throw lacks_provider(path);
  return file;
}

}  // namespace sdt
