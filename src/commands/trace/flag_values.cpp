#include "commands/trace/flag_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/text.h"

namespace sdt {
namespace {

Column parse_column(std::string_view text) {
  const std::size_t equals = text.find('=');
  const std::string_view label = trim(text.substr(0, equals));
  if (equals == std::string_view::npos || !is_identifier(label) ||
      text.substr(equals).starts_with("==")) {
    return {std::string(text), std::string(text)};
  }
  return {std::string(label), std::string(trim(text.substr(equals + 1)))};
}

}  // namespace

std::vector<std::string_view> split_list(std::string_view list) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    const char c = list[i];
    if (quote != 0) {
      i += c == '\\' ? 1 : 0;
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '(' || c == '[' || c == ')' || c == ']') {
      depth += c == '(' || c == '[' ? 1 : -1;
    } else if (c == ',' && depth <= 0) {
      items.push_back(trim(list.substr(start, i - start)));
      start = i + 1;
    }
  }
  items.push_back(trim(list.substr(start)));
  return items;
}

UsageError wrong_flag(std::string flag, std::string cause, std::string remedy) {
  return UsageError(
      {.subject = std::move(flag), .cause = std::move(cause), .remedy = std::move(remedy)});
}

std::chrono::nanoseconds parse_seconds(const std::string& flag, const std::string& text) {
  constexpr std::pair<std::string_view, double> kSeconds[] = {{"", 1},   {"ms", 1e-3}, {"s", 1},
                                                              {"m", 60}, {"min", 60},  {"h", 3600}};
  double number = 0;
  const char* const unit = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  for (const auto& [name, factor] : kSeconds) {
    const double seconds = number * factor;
    if (name != unit || !(seconds >= 1e-3 && seconds <= 1e9)) continue;
    return std::chrono::nanoseconds(static_cast<std::int64_t>(seconds * 1e9));
  }
  throw wrong_flag(flag, fmt::format("'{}' is not a length of time", text),
                   "give seconds, at least 0.001, or a unit: 500ms, 2min, 1h");
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  constexpr std::pair<std::string_view, double> kBytes[] = {
      {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"kB", 1e3},
      {"KB", 1e3},     {"MB", 1e6},     {"GB", 1e9}};
  double number = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr -
                     text.data());
  for (const auto& [name, factor] : kBytes) {
    if (name == text && number >= 0)
      return static_cast<std::uint64_t>(std::min(number * factor, 0x1p62));
  }
  return std::nullopt;
}

double parse_percent(const std::string& flag, const std::string& text) {
  double number = 0;
  const std::string_view rest = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  if ((rest.empty() || rest == "%") && number >= 0.01 && number < 100) return number / 100;
  throw wrong_flag(flag, fmt::format("'{}' is not a percentage", text),
                   "give 0.01 or more and less than 100, such as 5");
}

std::vector<Column> parse_columns(const std::string& flag, const std::vector<std::string>& lists) {
  std::vector<Column> columns;
  for (const std::string& list : lists) {
    for (const std::string_view item : split_list(list)) {
      Column column = parse_column(item);
      if (column.name.empty()) {
        throw wrong_flag(flag, "a name is missing", fmt::format("write names like {} a,b", flag));
      }
      const auto twin = std::find_if(columns.begin(), columns.end(), [&](const Column& each) {
        return each.label == column.label;
      });
      if (twin == columns.end()) {
        columns.push_back(std::move(column));
      } else if (twin->name != column.name) {
        throw wrong_flag(flag, fmt::format("two values are called '{}'", column.label),
                         "give each a name of its own");
      }
    }
  }
  return columns;
}

}  // namespace sdt
