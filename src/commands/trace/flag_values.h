// The forms that the values of sdt-trace's flags take. Each throws a UsageError for a wrong one.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/error.h"
#include "query/question.h"

namespace sdt {

UsageError wrong_flag(std::string flag, std::string cause, std::string remedy);

std::chrono::nanoseconds parse_seconds(const std::string& flag, const std::string& text);

// None unless it ends in a unit of bytes.
std::optional<std::uint64_t> parse_size(std::string_view text);

// "5" and "5%" give 0.05.
double parse_percent(const std::string& flag, const std::string& text);

// Lists such as `a, size=b`. They split at commas outside brackets and quotes.
std::vector<Column> parse_columns(const std::string& flag, const std::vector<std::string>& lists);

// At the commas outside brackets and quotes.
std::vector<std::string_view> split_list(std::string_view list);

}  // namespace sdt
