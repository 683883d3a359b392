#include "catalog/function_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "catalog/name_doubts.h"
#include "code/implementations.h"
#include "elf/budget.h"
#include "site/description.h"

namespace sdt {
namespace {

constexpr auto npos = std::string_view::npos;

// Where the bracket opens that `text` ends with.
std::size_t opening_bracket(std::string_view text, char open, char close) {
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    depth += (text[i] == close ? 1 : 0) - (text[i] == open ? 1 : 0);
    if (depth == 0) return text[i] == open ? i : npos;
  }
  return npos;
}

std::string_view without_return_type(std::string_view name) {
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i < std::min(name.size(), name.find("operator")); ++i) {
    if (name[i] == '<' || name[i] == '(' || name[i] == '{') ++depth;
    if (name[i] == '>' || name[i] == ')' || name[i] == '}') --depth;
    if (name[i] == ' ' && depth == 0 && name.substr(i + 1, 7) != "const::") start = i + 1;
  }
  return name.substr(start);
}

// Rust ends a path with "::h" and 16 hex digits, which change from build to build.
std::string_view without_rust_hash(std::string_view name) {
  const std::size_t at = name.rfind("::h");
  const bool has_hash =
      at != npos && name.size() - at == 19 && parse_unsigned(name.substr(at + 3), 16);
  return has_hash ? name.substr(0, at) : name;
}

std::string versioned(const FunctionName& name) {
  return fmt::format("{}{}{}", name.name, name.is_default ? "@@" : "@", name.version);
}

// A name of the code itself: an IFUNC's symbol lies at its resolver, but does not mean it.
std::string own_name(const Function& function) {
  for (const FunctionName& name : function.names) {
    if (!name.is_indirect) return demangle(name.name);
  }
  return address_name(function);
}

class NameMatcher {
 public:
  explicit NameMatcher(std::string_view pattern)
      : pattern_(pattern.empty() ? "*" : pattern), is_plain_(is_identifier(pattern)) {}

  // `*` is part of many C++ names, so there a name that is written out in full beats a pattern.
  NameMatch match(const FunctionName& name) const {
    if (pattern_ == "*") return NameMatch::alias;
    if (is_plain_ && name.name.find(pattern_) == npos) return NameMatch::none;
    std::vector<std::string> spellings{std::string(name.name)};
    if (!name.version.empty() && pattern_.find('@') != npos) {
      spellings.push_back(versioned(name));
      spellings.push_back(fmt::format("{}@{}", name.name, name.version));
    }
    if (name.name.starts_with("_Z")) {
      const std::string full = demangle(name.name);
      spellings.push_back(full);
      spellings.push_back(bare_function_name(full, true));
      spellings.push_back(bare_function_name(full, false));
      if (full.ends_with(") const")) spellings.push_back(full.substr(0, full.size() - 6));
    }
    NameMatch best = NameMatch::none;
    for (const std::string& spelling : spellings) best = std::max(best, match(spelling));
    return best;
  }

  NameMatch match(std::string_view spelling) const {
    if (spelling == pattern_) return NameMatch::exact;
    return glob_match(pattern_, spelling) ? NameMatch::alias : NameMatch::none;
  }

 private:
  std::string_view pattern_;
  bool is_plain_;
};

class FunctionFinder {
 public:
  FunctionFinder(const Program& program, std::string_view pattern)
      : program_(program), pattern_(pattern), matcher_(pattern), budget_(program.file(), "names") {}

  std::vector<NamedFunction> run() {
    for (const Function& function : program_.functions().all()) look_at(function);
    std::vector<NamedFunction> result;
    std::map<std::string, int> uses;
    for (auto& [function, match] : found_) {
      if (has_exact_ && match.quality != NameMatch::exact) continue;
      ++uses[match.named.name];
      result.push_back(std::move(match.named));
    }
    for (NamedFunction& named : result) {
      const FunctionName* symbol = found_[named.function].symbol;
      if (uses[named.name] > 1 && named.body.empty()) named.body = distinction(named, symbol);
    }
    if (has_exact_ && !result.empty()) add_doubts(result);
    return result;
  }

 private:
  struct Match {
    NameMatch quality = NameMatch::none;
    const FunctionName* symbol = nullptr;
    NamedFunction named;
  };

  void look_at(const Function& function) {
    bool has_own_name = false;
    bool is_resolved = false;
    for (const FunctionName& name : function.names) {
      has_own_name |= !name.is_indirect;
      const NameMatch quality = matcher_.match(name);
      if (quality == NameMatch::none) continue;
      if (!name.is_indirect) {
        if (program_.is_cold_part(function)) return;
        offer({quality, &name, {&function, demangle(name.name)}});
      } else if (!is_resolved || quality == NameMatch::exact) {
        offer_implementations(function, name, quality);
        is_resolved = true;
      }
    }
    if (has_own_name) return;
    // Nameless code is not what `s*` asks for.
    if (!pattern_.empty() && pattern_ != "*" && !pattern_.starts_with("sub_")) return;
    std::string name = address_name(function);
    const NameMatch quality = matcher_.match(name);
    if (quality == NameMatch::none || program_.is_cold_part(function)) return;
    offer({quality, nullptr, {&function, std::move(name)}});
  }

  void offer_implementations(const Function& resolver, const FunctionName& name,
                             NameMatch quality) {
    const Implementations implementations = find_implementations(program_, resolver);
    const std::string shown = demangle(name.name);
    if (implementations.functions.empty() && quality == NameMatch::exact) {
      offer({quality, &name, {.function = &resolver, .name = shown, .is_unresolved = true}});
    }
    for (const Function* function : implementations.functions) {
      NamedFunction named{function, shown, own_name(*function)};
      if (implementations.may_be_elsewhere) {
        named.warnings.push_back(fmt::format(
            "{} may choose code outside this file, such as the vDSO's, which cannot be probed",
            shown));
      }
      offer({quality, &name, std::move(named)});
    }
  }

  // Of a function's names that match equally, the public one wins, and else the first.
  void offer(Match match) {
    has_exact_ |= match.quality == NameMatch::exact;
    const auto merit = [](const Match& m) {
      return std::tuple(m.quality, m.symbol != nullptr, m.symbol != nullptr && !m.symbol->is_local);
    };
    Match& kept = found_[match.named.function];
    if (merit(match) <= merit(kept)) return;
    budget_.spend(sizeof match + match.named.name.size() + match.named.body.size());
    kept = std::move(match);
  }

  static std::string distinction(const NamedFunction& named, const FunctionName* symbol) {
    if (symbol != nullptr && !symbol->version.empty()) return versioned(*symbol);
    return address_name(*named.function);
  }

  // Once for a name. An old version of a function is the least likely to be the one in use.
  void add_doubts(std::vector<NamedFunction>& functions) {
    const auto is_current = [&](const NamedFunction& named) {
      const FunctionName* symbol = found_[named.function].symbol;
      return symbol != nullptr && symbol->is_default;
    };
    const auto current = std::find_if(functions.begin(), functions.end(), is_current);
    NamedFunction& named = current != functions.end() ? *current : functions.front();
    const FunctionName* symbol = found_[named.function].symbol;
    if (symbol == nullptr) return;
    for (std::string& doubt : name_doubts(program_, *named.function, *symbol)) {
      named.warnings.push_back(std::move(doubt));
    }
  }

  const Program& program_;
  std::string_view pattern_;
  NameMatcher matcher_;
  Budget budget_;
  std::map<const Function*, Match> found_;
  bool has_exact_ = false;
};

}  // namespace

std::string address_name(const Function& function) {
  return fmt::format("sub_{:x}", raw(function.start));
}

std::string bare_function_name(std::string_view demangled, bool with_template_arguments) {
  const std::size_t close = demangled.rfind(')');
  if (close == npos || demangled.ends_with(']') || demangled.find("thunk to ") != npos) {
    return std::string(without_rust_hash(demangled));
  }
  std::string name(demangled.substr(0, opening_bracket(demangled.substr(0, close + 1), '(', ')')));
  for (std::size_t tag = 0; (tag = name.find("[abi:")) != npos;) {
    name.erase(tag, name.find(']', tag) - tag + 1);
  }
  std::string_view bare = without_return_type(name);
  if (!with_template_arguments && bare.ends_with('>')) {
    const std::string_view stem = trim(bare.substr(0, opening_bracket(bare, '<', '>')));
    if (!stem.ends_with("operator")) bare = stem;
  }
  consume(bare, "(anonymous namespace)::");
  return std::string(bare);
}

std::vector<NamedFunction> find_functions(const Program& program, std::string_view pattern) {
  auto found = FunctionFinder(program, pattern).run();
  // Any function may be called by its address, which tells apart those that share a name.
  std::string_view digits = pattern;
  if (!found.empty() || !consume(digits, "sub_")) return found;
  const Function* function =
      program.functions().starting_at(LinkAddr{parse_unsigned(digits, 16).value_or(0)});
  if (function != nullptr && !program.is_cold_part(*function)) {
    found.push_back({function, std::string(pattern)});
  }
  return found;
}

std::vector<std::string> plain_function_names(const Program& program) {
  std::vector<std::string> names;
  Budget budget(program.file(), "names");
  for (const Function& function : program.functions().all()) {
    for (const FunctionName& name : function.names) {
      if (name.name.find(".cold") != npos) continue;
      const std::string bare = bare_function_name(demangle(name.name), false);
      names.push_back(bare.ends_with(']') ? std::string(name.name) : bare);
      budget.spend(sizeof(std::string) + names.back().size());
    }
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace sdt
