#include "site/description.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace sdt {
namespace {

constexpr std::size_t kLongestDescription = 16384;
constexpr std::string_view kForms =
    "write PROVIDER:NAME for a marker, FILE:LINE, or MODULE:FUNCTION:entry, :return or :OFFSET";

// Every view that it handles points into `text_`, so that a fault can be pointed at.
class DescriptionParser {
 public:
  explicit DescriptionParser(std::string_view text) : text_(text) { result_.text = text; }

  Description parse() && {
    std::string_view rest = trim(text_);
    if (text_.size() > kLongestDescription) {
      throw UsageError({.cause = "a probe description is longer than 16384 bytes",
                        .remedy = "shorten it with a wildcard"});
    }
    if (rest.empty()) fail(text_, "the probe description is empty", kForms);
    if (!parse_bpftrace_spelling(rest))
      parse_fields(without_signature(rest, rest.rfind(':', signature_start(rest))));
    return std::move(result_);
  }

 private:
  [[noreturn]] void fail(std::string_view at, std::string cause, std::string_view remedy) const {
    throw UsageError({.cause = std::move(cause),
                      .remedy = std::string(remedy),
                      .quote = std::string(text_),
                      .column = static_cast<std::size_t>(at.data() - text_.data())});
  }

  // Where the last parenthesis opens, unless a field follows its end: then it is a C++ function's.
  static std::size_t signature_start(std::string_view text) {
    const auto open = text.rfind('(');
    const auto close = text.find(')', open);
    const bool field_follows = close != text.npos && text.find(':', close) != text.npos;
    return field_follows ? text.npos : open;
  }

  std::string_view without_signature(std::string_view text, std::size_t last_colon) {
    const auto open = signature_start(text);
    if (open == text.npos || last_colon == text.npos) return text;
    if (!text.ends_with(')'))
      fail(text.substr(open), "the signature is not closed", "end it with )");
    Signature& signature = result_.signature.emplace();
    for (const auto field : split(trim(text.substr(open + 1, text.size() - open - 2)), ',')) {
      signature.push_back(parse_parameter(field, signature));
    }
    return trim(text.substr(0, open));
  }

  [[nodiscard]] Parameter parse_parameter(std::string_view field, const Signature& earlier) const {
    const auto colon = field.find(':');
    const std::string_view name = trim(field.substr(0, colon));
    Parameter parameter{.name = std::string(name)};
    if (!name.empty() && !is_identifier(name)) {
      fail(name, fmt::format("'{}' is not an argument name", name), "write NAME or NAME:KIND");
    }
    const auto is_same = [&](const Parameter& other) { return other.name == name; };
    if (!name.empty() && std::any_of(earlier.begin(), earlier.end(), is_same)) {
      fail(name, fmt::format("two arguments are named '{}'", name), "rename one");
    }
    if (colon == field.npos) return parameter;
    const std::string_view kind = trim(field.substr(colon + 1));
    parameter.type = parse_type(kind);
    if (!parameter.type) {
      fail(field.substr(colon + 1), fmt::format("'{}' is not a kind", kind),
           "use int8 to int64, uint8 to uint64, bool, ptr, float, double, str, bytes or ns");
    }
    return parameter;
  }

  bool parse_bpftrace_spelling(std::string_view text) {
    // With one colon, these words are a marker's provider.
    const std::string_view fields = text.substr(0, text.find('('));
    if (std::count(fields.begin(), fields.end(), ':') < 2) return false;
    if (consume(text, "usdt:")) {
      parse_usdt(without_signature(text, 0));
      return true;
    }
    result_.entry = consume(text, "uprobe:");
    result_.returns = !result_.entry && consume(text, "uretprobe:");
    if (!result_.entry && !result_.returns) return false;
    parse_uprobe(without_signature(text, 0));
    return true;
  }

  // FILE:PROVIDER:NAME or FILE:NAME.
  void parse_usdt(std::string_view text) {
    result_.name = text.substr(text.rfind(':') + 1);
    text = text.substr(0, text.rfind(':'));
    if (const auto colon = text.rfind(':'); colon != text.npos) {
      result_.provider = text.substr(colon + 1);
      text = text.substr(0, colon);
    }
    result_.module = text;
  }

  // FILE:FUNCTION or FILE:FUNCTION+OFFSET, the offset in decimal or with 0x.
  void parse_uprobe(std::string_view text) {
    result_.is_marker = false;
    result_.module = text.substr(0, text.find(':'));
    std::string_view function = text.substr(text.find(':') + 1);
    if (const auto plus = function.rfind('+'); plus != function.npos && result_.entry) {
      std::string_view digits = function.substr(plus + 1);
      const int base = consume(digits, "0x") ? 16 : 10;
      result_.offset = parse_unsigned(digits, base);
      result_.entry = !result_.offset;
      if (result_.offset) function = function.substr(0, plus);
    }
    if (function.size() > 1 && function.starts_with('"') && function.ends_with('"')) {
      function = function.substr(1, function.size() - 2);
    }
    result_.function = function;
  }

  static bool is_pid_provider(std::string_view field) {
    return consume(field, "pid") && (field == "$target" || parse_unsigned(field));
  }

  void parse_fields(std::string_view text) {
    auto first = text.find(':');
    if (first == text.npos) {
      fail(text.substr(text.size()), fmt::format("'{}' is not a probe description", text), kForms);
    }
    if (first != text.rfind(':') && is_pid_provider(text.substr(0, first))) {
      const std::string_view whole = std::exchange(text, text.substr(first + 1));
      first = text.find(':');
      if (first == text.rfind(':')) fail(whole, "a pid probe has four fields", kForms);
    }
    const auto last = text.rfind(':');
    if (first == last) {
      std::string_view provider = text.substr(0, first);
      consume(provider, "%");
      result_.provider = provider;
      result_.name = text.substr(last + 1);
      return note_position(provider, result_.name);
    }
    result_.is_marker = false;
    result_.module = text.substr(0, first);
    result_.function = text.substr(first + 1, last - first - 1);
    parse_probe_field(text.substr(last + 1));
    note_position(result_.function, text.substr(last + 1));
  }

  void note_position(std::string_view file, std::string_view line) {
    const std::uint64_t number = parse_unsigned(line).value_or(0);
    if (file.find('.') != file.npos && !has_wildcard(file) && number > 0 && number <= INT32_MAX) {
      result_.position = {std::string(file), static_cast<int>(number)};
    }
  }

  void parse_probe_field(std::string_view field) {
    result_.all_instructions = field.empty();
    result_.entry = field.empty() || glob_match(field, "entry");
    result_.returns = field.empty() || glob_match(field, "return");
    if (result_.entry || result_.returns) return;
    std::string_view digits = field;
    consume(digits, "0x");
    result_.offset = parse_unsigned(digits, 16);
    if (result_.offset) return;
    fail(field, fmt::format("'{}' is not a probe of a function", field),
         "use entry, return, an offset in hex, or nothing for every instruction");
  }

  std::string_view text_;
  Description result_;
};

bool field_matches(std::string_view pattern, std::string_view text) {
  return pattern.empty() || glob_match(pattern, text);
}

// DTrace writes `gc-start` for the C name `gc__start`.
std::string with_dashes(std::string_view name) {
  std::string dashed;
  while (!name.empty()) {
    if (consume(name, "__")) {
      dashed += '-';
    } else {
      dashed += name.front();
      name.remove_prefix(1);
    }
  }
  return dashed;
}

bool alias_matches(std::string_view pattern, std::string_view text) {
  return field_matches(with_dashes(pattern), with_dashes(text));
}

}  // namespace

Description parse_description(std::string_view text) { return DescriptionParser(text).parse(); }

NameMatch match_marker(const Description& description, std::string_view provider,
                       std::string_view name) {
  if (!description.is_marker) return NameMatch::none;
  std::string_view wanted = description.provider;
  if (field_matches(wanted, provider) && field_matches(description.name, name)) {
    return NameMatch::exact;
  }
  // perf's `sdt_` prefix counts as an alias, since a provider's own name may begin with it.
  const bool is_provider = alias_matches(wanted, provider) ||
                           (consume(wanted, "sdt_") && alias_matches(wanted, provider));
  return is_provider && alias_matches(description.name, name) ? NameMatch::alias : NameMatch::none;
}

NameMatch match_marker(const Description& description, const Site& site) {
  const NameMatch own = match_marker(description, site.provider, site.name);
  if (own != NameMatch::none || !site.span) return own;
  const bool names_span = match_marker(description, site.provider, span_name(site)) != own;
  return names_span ? NameMatch::span : NameMatch::none;
}

bool matches_module(const Description& description, std::string_view path, bool is_executable) {
  std::string_view pattern = description.module;
  if (pattern.empty() || (pattern == "a.out" && is_executable)) return true;
  if (pattern.find('/') != std::string_view::npos) return glob_match(pattern, path);
  const std::string_view name = base_name(path);
  if (glob_match(pattern, name) || glob_match(pattern, module_name(path))) return true;
  // libstdc++.so.6 is mapped as libstdc++.so.6.0.30.
  return pattern.find(".so") != std::string_view::npos &&
         glob_match(std::string(pattern) + ".*", name);
}

std::string_view module_name(std::string_view path) {
  std::string_view name = base_name(path);
  if (name.ends_with(" (deleted)")) name.remove_suffix(10);
  for (auto at = name.find(".so"); at != std::string_view::npos; at = name.find(".so", at + 1)) {
    if (at > 0 && (at + 3 == name.size() || name[at + 3] == '.')) return name.substr(0, at);
  }
  return name;
}

}  // namespace sdt
