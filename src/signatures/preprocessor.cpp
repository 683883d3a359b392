#include "signatures/preprocessor.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "signatures/conditions.h"

namespace sdt {
namespace {

constexpr int kMaxMacroDepth = 64;
constexpr std::size_t kMaxExpansionSteps = 1 << 22;
constexpr const char* kUseCpp = "run the file through `cpp` first";

std::string as_written(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) {
    if (token.follows_space && !text.empty()) text += ' ';
    text += token.text;
  }
  return text;
}

class Preprocessor {
 public:
  explicit Preprocessor(const ProviderSource& source) : source_(source), all_(source.tokens()) {}

  Preprocessed run() {
    for (auto line = all_.begin(); line != all_.end();) {
      const auto end =
          std::find_if(line + 1, all_.end(), [](const Token& token) { return token.starts_line; });
      if (line->text == "#") {
        if (end - line > 1) obey(line[1], Tokens(line + 2, end));
      } else if (is_active()) {
        for (const Token& token : Tokens(line, end)) expand(token, token.position, result_.tokens);
      }
      line = end;
    }
    if (!conditions_.empty()) {
      throw source_.fault(conditions_.back().position, "the #if never ends", "add #endif");
    }
    return std::move(result_);
  }

 private:
  struct Macro {
    Tokens body;
    bool has_parameters = false;
    bool is_expanding = false;
  };
  struct Condition {
    std::size_t position = 0;
    bool is_active = false;
    bool is_settled = false;  // no later branch can be taken
  };

  [[nodiscard]] bool is_active() const {
    return conditions_.empty() || conditions_.back().is_active;
  }

  void expand(Token token, std::size_t use, std::vector<Token>& out, int depth = 0) {
    if (depth > kMaxMacroDepth || ++steps_ > kMaxExpansionSteps) {
      throw source_.fault(use, "the macro expands too far", "simplify it");
    }
    const auto found = macros_.find(token.text);
    if (found == macros_.end() || found->second.is_expanding) {
      token.position = use;
      out.push_back(token);
      return;
    }
    Macro& macro = found->second;
    if (macro.has_parameters) {
      throw source_.fault(use, fmt::format("macro {} has parameters", token.text), kUseCpp);
    }
    macro.is_expanding = true;
    for (const Token& part : macro.body) expand(part, use, out, depth + 1);
    macro.is_expanding = false;
  }

  std::string_view macro_name(const Token& directive, Tokens rest) const {
    if (!rest.empty() && is_identifier(rest[0].text)) return rest[0].text;
    throw source_.fault(directive.position, fmt::format("#{} needs a name", directive.text), "");
  }

  bool holds(const Token& directive, Tokens rest) {
    if (directive.text.ends_with("def")) {
      return macros_.contains(macro_name(directive, rest)) == (directive.text == "ifdef");
    }
    std::vector<Token> expression;
    for (std::size_t i = 0; i < rest.size(); ++i) {
      if (rest[i].text != "defined") {
        expand(rest[i], rest[i].position, expression);
        continue;
      }
      const bool in_brackets = i + 1 < rest.size() && rest[i + 1].text == "(";
      const auto name = macro_name(directive, rest.subspan(i + (in_brackets ? 2 : 1)));
      expression.push_back({.text = macros_.contains(name) ? "1" : "0"});
      i += in_brackets ? 3 : 1;
    }
    if (const auto truth = evaluate_condition(expression)) return *truth;
    throw source_.fault(directive.position, "cannot work out this condition", kUseCpp);
  }

  bool obey_condition(const Token& directive, Tokens rest) {
    const std::string_view name = directive.text;
    if (name == "if" || name == "ifdef" || name == "ifndef") {
      const bool is_taken = is_active() && holds(directive, rest);
      conditions_.push_back({directive.position, is_taken, is_taken || !is_active()});
      return true;
    }
    if (name != "elif" && name != "else" && name != "endif") return false;
    if (conditions_.empty()) {
      throw source_.fault(directive.position, fmt::format("#{} without #if", name), "remove it");
    }
    if (name == "endif") {
      conditions_.pop_back();
      return true;
    }
    Condition& condition = conditions_.back();
    condition.is_active = !condition.is_settled && (name == "else" || holds(directive, rest));
    condition.is_settled |= condition.is_active;
    return true;
  }

  // Any other line that starts with # is passed over: libvirt writes its comments so.
  void obey(const Token& directive, Tokens rest) {
    if (obey_condition(directive, rest) || !is_active()) return;
    const std::string_view name = directive.text;
    if (name == "define") {
      const std::string_view macro = macro_name(directive, rest);
      const bool has_parameters = rest.size() > 1 && rest[1].text == "(" && !rest[1].follows_space;
      macros_[macro] = {rest.subspan(1), has_parameters};
    } else if (name == "undef") {
      macros_.erase(macro_name(directive, rest));
    } else if (name == "include") {
      result_.includes.push_back(as_written(rest));
    } else if (name == "error") {
      throw source_.fault(directive.position, "#error " + as_written(rest), "");
    }
  }

  const ProviderSource& source_;
  std::vector<Token> all_;
  std::unordered_map<std::string_view, Macro> macros_;
  std::vector<Condition> conditions_;
  std::size_t steps_ = 0;
  Preprocessed result_;
};

}  // namespace

Preprocessed preprocess(const ProviderSource& source) { return Preprocessor(source).run(); }

}  // namespace sdt
