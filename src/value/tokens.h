// The words of expressions and filters.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "base/error.h"

namespace sdt {

constexpr std::size_t kMaxPatternSize = 256;

// A long double holds every int64, uint64 and double exactly.
using Literal = std::variant<long double, std::string>;

struct ValueToken {
  enum class Kind : std::uint8_t { end, name, literal, symbol };
  Kind kind = Kind::end;
  std::string_view text;  // for `and`, `or` and `not`, their symbols
  Literal literal;
  std::size_t column = 0;
};

class TokenReader {
 public:
  // A copy reads on by itself. Throws as fault() does, here and whenever it moves on.
  explicit TokenReader(std::string_view text) : text_(text) { take(); }

  [[nodiscard]] const ValueToken& next() const { return next_; }
  ValueToken take();
  [[nodiscard]] bool is_at(std::string_view symbol) const {
    return next_.kind == ValueToken::Kind::symbol && next_.text == symbol;
  }
  bool accept(std::string_view symbol);
  // From `column` to the end of what has been taken.
  [[nodiscard]] std::string_view since(std::size_t column) const {
    return text_.substr(column, taken_ - column);
  }

  // With a caret under the next token, or at `column`. It has no subject yet.
  [[nodiscard]] UsageError fault(std::string cause, std::string remedy) const {
    return fault_at(next_.column, std::move(cause), std::move(remedy));
  }
  [[nodiscard]] UsageError fault_at(std::size_t column, std::string cause,
                                    std::string remedy) const;

 private:
  std::string_view text_;
  std::size_t position_ = 0;  // past `next_`
  std::size_t taken_ = 0;
  ValueToken next_;
};

}  // namespace sdt
