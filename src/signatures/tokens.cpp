#include "signatures/tokens.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text.h"

namespace sdt {
namespace {

constexpr std::size_t kMaxTokens = 1 << 21;

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$';
}

int depth_change(std::string_view token) {
  if (token == "(" || token == "[" || token == "{") return 1;
  return token == ")" || token == "]" || token == "}" ? -1 : 0;
}

// Editors on other systems save UTF-16. Outside comments a provider file is ASCII, so nothing that
// matters is lost by marking the other characters.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const char low = bytes[big_endian ? i + 1 : i];
    const bool is_ascii = bytes[big_endian ? i : i + 1] == 0 && (low & 0x80) == 0;
    text += is_ascii ? low : '?';
  }
  return text;
}

std::string plain_text(std::string_view text) {
  std::string decoded;
  if (const bool big_endian = consume(text, "\xfe\xff"); big_endian || consume(text, "\xff\xfe")) {
    decoded = from_utf16(text, big_endian);
    text = decoded;
  }
  std::string plain;
  while (!text.empty()) {
    if (consume(text, "\xef\xbb\xbf")) continue;  // also inside, where files were joined
    if (consume(text, "\r\n") || consume(text, "\r")) {
      plain += '\n';
    } else if (consume(text, "\xc2\xa0")) {  // the no-break space of text copied from a page
      plain += ' ';
    } else {
      plain += text.front();
      text.remove_prefix(1);
    }
  }
  return plain;
}

// The length of a backslash that continues its line, with the line's end; else 0.
std::size_t continuation_length(std::string_view text) {
  if (!text.starts_with('\\')) return 0;
  const std::size_t end = text.find_first_not_of(" \t", 1);
  return end != std::string_view::npos && text[end] == '\n' ? end + 1 : 0;
}

}  // namespace

ProviderSource::ProviderSource(std::string_view text, std::string path)
    : text_(plain_text(text)), origins_{{.path = std::move(path)}} {
  for (std::size_t start = 0; start <= text_.size();) {
    const std::size_t end = std::min(text_.find('\n', start), text_.size());
    line_starts_.push_back(start);
    read_line_marker(std::string_view(text_).substr(start, end - start));
    start = end + 1;
  }
  if (text_.find('\0') != std::string::npos) {
    throw Error({.subject = origins_.front().path,
                 .cause = "not a text file",
                 .remedy = "name a DTrace provider file, saved as UTF-8"});
  }
}

void ProviderSource::read_line_marker(std::string_view line) {
  if (!consume(line, "# ") && !consume(line, "#line ")) return;
  const auto fields = split(line, '"');
  const auto number = fields.size() == 3 ? parse_unsigned(trim(fields[0])) : std::nullopt;
  if (number) origins_.push_back({line_starts_.size(), *number, std::string(fields[1])});
}

std::size_t ProviderSource::token_length(std::size_t position) const {
  const std::string_view rest = std::string_view(text_).substr(position);
  if (is_word_character(rest[0])) {
    return std::find_if_not(rest.begin(), rest.end(), is_word_character) - rest.begin();
  }
  if (rest[0] == '"' || rest[0] == '\'') {
    // One that never ends, as in `#error don't`, runs to the end of its line.
    std::size_t end = 1;
    while (end < rest.size() && rest[end] != '\n') {
      if (rest[end] == rest[0]) return end + 1;
      end += rest[end] == '\\' ? 2 : 1;
    }
    return std::min(end, rest.size());
  }
  for (const std::string_view symbol :
       {"...", "::", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>"}) {
    if (rest.starts_with(symbol)) return symbol.size();
  }
  return std::max<std::size_t>(utf8_length(rest), 1);
}

std::vector<Token> ProviderSource::tokens() const {
  std::vector<Token> tokens;
  Token next{.starts_line = true};
  for (std::size_t at = 0; at < text_.size();) {
    const std::string_view rest = std::string_view(text_).substr(at);
    std::size_t blank = continuation_length(rest);
    if (std::isspace(static_cast<unsigned char>(rest[0])) != 0) {
      next.starts_line |= rest[0] == '\n';
      blank = 1;
    } else if (rest.starts_with("//") || (at == 0 && rest.starts_with("#!"))) {
      blank = std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      const std::size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos) throw fault(at, "the comment never ends", "add */");
      blank = end + 2;
    }
    if (blank > 0) {
      next.follows_space = true;
      at += blank;
      continue;
    }
    if (tokens.size() == kMaxTokens) {
      throw fault(at, fmt::format("more than {} tokens", kMaxTokens), "split the file");
    }
    next.text = rest.substr(0, token_length(at));
    next.position = at;
    at += next.text.size();
    tokens.push_back(std::exchange(next, {}));
  }
  return tokens;
}

std::size_t ProviderSource::line_index(std::size_t position) const {
  const auto next = std::upper_bound(line_starts_.begin(), line_starts_.end(), position);
  return next - line_starts_.begin() - 1;
}

const ProviderSource::Origin& ProviderSource::origin_of(std::size_t position) const {
  const std::size_t index = line_index(position);
  return *std::prev(std::partition_point(origins_.begin(), origins_.end(),
                                         [&](const Origin& each) { return each.index <= index; }));
}

std::size_t ProviderSource::line_of(std::size_t position) const {
  const Origin& origin = origin_of(position);
  return origin.line + line_index(position) - origin.index;
}

Error ProviderSource::fault(std::size_t position, std::string cause, std::string remedy) const {
  constexpr std::size_t kContext = 100;
  const std::size_t start =
      std::max(line_starts_[line_index(position)] + kContext, position) - kContext;
  const std::size_t end = std::min(text_.find('\n', position), position + kContext);
  std::string quote = text_.substr(start, end - start);
  std::replace(quote.begin(), quote.end(), '\t', ' ');
  return Error({.subject = fmt::format("{}:{}", origin_of(position).path, line_of(position)),
                .cause = std::move(cause),
                .remedy = std::move(remedy),
                .quote = std::move(quote),
                .column = position - start});
}

std::string spell(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) {
    const bool after_word = !text.empty() && is_word_character(text.back());
    const bool wants_space = is_word_character(token.text[0]) || token.text == "*" ||
                             token.text == "(" || token.text == "{";
    const bool after_break = text.ends_with(',') || text.ends_with(';') || text.ends_with('{') ||
                             (text.ends_with('}') && token.text != ";");
    if ((after_word && wants_space) || after_break) text += ' ';
    text += token.text;
  }
  return text;
}

std::size_t bracket_length(Tokens tokens) {
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    depth += depth_change(tokens[i].text);
    if (depth <= 0) return i + 1;
  }
  return 0;
}

std::vector<Tokens> split_at_commas(Tokens tokens) {
  std::vector<Tokens> runs;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    depth += depth_change(tokens[i].text);
    if (depth != 0 || tokens[i].text != ",") continue;
    runs.push_back(tokens.subspan(start, i - start));
    start = i + 1;
  }
  runs.push_back(tokens.subspan(start));
  return runs;
}

}  // namespace sdt
