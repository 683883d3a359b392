// The C tokens of a provider file, and errors that point at one.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace sdt {

struct Token {
  std::string_view text;
  std::size_t position = 0;  // in the source; from a macro, that of the macro's use
  bool starts_line = false;
  bool follows_space = false;
};
using Tokens = std::span<const Token>;

// A file's text with plain line ends and no byte-order mark. Tokens point into it.
class ProviderSource {
 public:
  ProviderSource(std::string_view text, std::string path);

  // Without comments and continued lines.
  [[nodiscard]] std::vector<Token> tokens() const;
  // In the C preprocessor's output, the line that it came from.
  [[nodiscard]] std::size_t line_of(std::size_t position) const;
  [[nodiscard]] Error fault(std::size_t position, std::string cause, std::string remedy) const;

 private:
  // From `# 12 "file"`: the line at `index` is that line of that file.
  struct Origin {
    std::size_t index = 0;
    std::size_t line = 1;
    std::string path;
  };

  void read_line_marker(std::string_view line);
  [[nodiscard]] std::size_t line_index(std::size_t position) const;
  [[nodiscard]] const Origin& origin_of(std::size_t position) const;
  [[nodiscard]] std::size_t token_length(std::size_t position) const;

  std::string text_;
  std::vector<Origin> origins_;
  std::vector<std::size_t> line_starts_;
};

// As C is usually spaced: "const char *", "void (*)(int)".
std::string spell(Tokens tokens);

// How many tokens the bracket at the front spans, with its partner; 0 if that is missing.
std::size_t bracket_length(Tokens tokens);

// The runs between the commas that are outside brackets.
std::vector<Tokens> split_at_commas(Tokens tokens);

}  // namespace sdt
