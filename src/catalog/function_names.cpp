#include "catalog/function_names.h"

#include <fmt/format.h>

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
      : pattern_(pattern.empty() ? "*" : pattern), needed_(part_of_any_symbol(pattern)) {}

  // `*` is part of many C++ names, so there a name that is written out in full beats a pattern.
  NameMatch match(const FunctionName& name) const {
    if (pattern_ == "*") return NameMatch::alias;
    if (name.name.find(needed_) == npos) return NameMatch::none;
    std::vector<std::string> spellings{std::string(name.name)};
    if (!name.version.empty() && pattern_.find('@') != npos) {
      spellings.push_back(versioned(name));
      spellings.push_back(fmt::format("{}@{}", name.name, name.version));
    }
    if (name.name.starts_with("_Z") || name.name.starts_with("_R")) {
      const std::string full = demangle(name.name);
      const std::string bare = short_function_name(name.name);
      spellings.push_back(full);
      spellings.push_back(bare);
      spellings.emplace_back(without_template_arguments(bare));
      if (full.ends_with(") const")) spellings.push_back(full.substr(0, full.size() - 6));
      // Rust's older names, with the escapes that C++'s scheme leaves in them.
      if (const auto hash = full.rfind("::h"); hash != npos && full.size() - hash == 19)
        spellings.push_back(full.substr(0, hash));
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
  // Demangling is slow, and the last word of a name is nearly always in its symbol as it stands.
  static std::string_view part_of_any_symbol(std::string_view pattern) {
    const std::string_view last = pattern.substr(pattern.rfind(':') + 1);
    const bool may_be_abbreviated =
        pattern.starts_with("std::") || pattern.find("operator") != npos;
    const bool is_plain = pattern.find_first_of("*?(< ") == npos && is_identifier(last);
    return is_plain && (last == pattern || !may_be_abbreviated) ? last : std::string_view();
  }

  std::string_view pattern_;
  std::string_view needed_;
};

class FunctionFinder {
 public:
  FunctionFinder(const Program& program, std::string_view pattern, bool with_copies)
      : program_(program),
        pattern_(pattern),
        with_copies_(with_copies),
        matcher_(pattern),
        budget_(program.file(), "names") {}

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
      if (quality == NameMatch::none) {
        if (with_copies_) look_at_copy(function, name);
      } else if (!name.is_indirect) {
        if (program_.is_cold_part(function)) return;
        // Scripts know Rust's newer names by their symbols, so those stay where they would match.
        const bool stays =
            name.name.starts_with("_R") && matcher_.match(name.name) != NameMatch::none;
        offer({quality,
               &name,
               {.function = &function,
                .name = stays ? std::string(name.name) : demangle(name.name),
                .short_name = short_function_name(name.name)}});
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

  void look_at_copy(const Function& function, const FunctionName& name) {
    FunctionName original = name;
    original.name = copied_function(name.name);
    if (original.name.empty() || matcher_.match(original) != NameMatch::exact) return;
    offer({NameMatch::exact,
           &name,
           {.function = &function,
            .name = demangle(original.name),
            .body = demangle(name.name),
            .short_name = short_function_name(original.name)}});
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
    for (std::string& doubt : name_doubts(program_, *named.function, *symbol, with_copies_)) {
      named.warnings.push_back(std::move(doubt));
    }
  }

  const Program& program_;
  std::string_view pattern_;
  bool with_copies_;
  NameMatcher matcher_;
  Budget budget_;
  std::map<const Function*, Match> found_;
  bool has_exact_ = false;
};

}  // namespace

std::string address_name(const Function& function) {
  return fmt::format("sub_{:x}", raw(function.start));
}

std::vector<NamedFunction> find_functions(const Program& program, std::string_view pattern,
                                          bool with_copies) {
  auto found = FunctionFinder(program, pattern, with_copies).run();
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

bool names_function(std::string_view pattern, std::string_view symbol) {
  FunctionName name;
  name.name = symbol;
  return NameMatcher(pattern).match(name) != NameMatch::none;
}

std::vector<std::string> plain_function_names(const Program& program) {
  std::vector<std::string> names;
  Budget budget(program.file(), "names");
  for (const Function& function : program.functions().all()) {
    for (const FunctionName& name : function.names) {
      if (name.name.find(".cold") != npos) continue;
      names.emplace_back(without_template_arguments(short_function_name(name.name)));
      budget.spend(sizeof(std::string) + names.back().size());
    }
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace sdt
