// What is fetched to show a value, or to test it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "site/typed_value.h"

namespace sdt {

constexpr int kShownDepth = 3;
constexpr std::size_t kMostShownMembers = 24;
constexpr std::size_t kMostShownElements = 4;

// A number, a pointer or a text. None for a structure, an array or a vector.
std::optional<Formula> reading_of(const TypedValue& value, const std::string& written);
// The text of a library's string, or of the one that it points at. Null for other types.
Formula library_text(const TypedValue& value, const std::string& written);
bool is_char(const TypeRef& type);

// With those of its bases and of its nameless members, which its own hide.
std::vector<std::pair<std::string, TypedValue>> members_of(const TypedValue& record);

struct Leaves {
  std::vector<std::pair<std::string, TypedValue>> found;  // each has a reading
  bool is_cut = false;
};
// The parts of what has no reading, each named by the expression that gives it.
Leaves leaves_of(const TypedValue& value, const std::string& written);

}  // namespace sdt
