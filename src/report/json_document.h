// JSON that is no hot stream is built as a tree.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "report/json_writer.h"

namespace sdt {

using Json = nlohmann::ordered_json;

// A value that is JSON already. The library's numbers end at 64 bits, and exact sums do not.
Json verbatim_json(std::string_view json);

// One line of JSON Lines, escaped as all our JSON is.
std::string json_line(const Json& object);
// A whole document, with a line for each object in its lists.
std::string json_document(const Json& object);

}  // namespace sdt
