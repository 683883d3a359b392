// The words of a filter.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "query/filter.h"

namespace sdt {

struct FilterToken {
  enum class Kind : std::uint8_t { end, name, literal, symbol };
  Kind kind = Kind::end;
  std::string_view text;  // for `and`, `or` and `not`, their symbols
  Comparison::Literal literal;
  std::size_t column = 0;
};

// The first token at or after `position`, which moves past it.
FilterToken next_filter_token(std::string_view filter, std::size_t& position);

[[nodiscard]] UsageError filter_error(std::string_view filter, std::size_t column,
                                      std::string cause, std::string remedy);

}  // namespace sdt
