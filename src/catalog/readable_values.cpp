#include "catalog/readable_values.h"

#include <algorithm>

#include "value/library_types.h"
#include "value/reading.h"

namespace sdt {
namespace {

constexpr std::size_t kMostReadableValues = 4096;

std::string why_missing(const TypedValue& value, const std::string& name) {
  if (const auto reading = reading_of(value, name)) {
    const Unavailable* missing = as_unavailable(*reading);
    return missing != nullptr ? missing->reason : "";
  }
  const auto is_there = [](const ValuePiece& piece) {
    return as_unavailable(piece.formula) == nullptr;
  };
  if (std::any_of(value.pieces.begin(), value.pieces.end(), is_there)) return "";
  return as_unavailable(address_of(value))->reason;
}

// Members are listed through one pointer, and as deep as a structure is shown.
void add_with_members(const TypedValue& whole, const std::string& name, int depth,
                      std::vector<ReadableValue>& all) {
  all.push_back({name, whole.type->spelling(), why_missing(whole, name)});
  TypedValue value = unwrapped(whole, name);
  const bool is_pointer = value.type->form == DataType::Form::pointer && value.type->target();
  if (!all.back().unavailable.empty() || depth == kShownDepth || (is_pointer && depth > 0)) return;
  if (is_pointer) value = value_in_memory(value.type->target(), read_scalar(value));
  if (as_sequence(value)) return;
  const std::string lead = name + (is_pointer ? "->" : ".");
  for (const auto& [member, part] : members_of(value)) {
    if (all.size() < kMostReadableValues) add_with_members(part, lead + member, depth + 1, all);
  }
}

}  // namespace

std::vector<ReadableValue> readable_values(Analysis& analysis, const Site& site) {
  std::vector<ReadableValue> all;
  for (const Argument& argument : site.args) {
    const auto* missing = std::get_if<Unavailable>(&argument.location);
    if (argument.source) {
      add_with_members(*argument.source, argument.name, 0, all);
    } else {
      all.push_back({argument.written.empty() ? argument.name : argument.written,
                     std::string(type_name(argument.type)),
                     missing != nullptr ? missing->reason : ""});
    }
  }
  const auto surroundings = analysis.surroundings(site);
  for (const Variable& local : surroundings->locals()) {
    const auto is_it = [&](const ReadableValue& each) { return each.name == local.name; };
    const auto known = std::find_if(all.begin(), all.end(), is_it);
    // A marker's pointer has the type of the variable that it is named after.
    if (known != all.end() && known->type != "ptr") continue;
    if (known != all.end()) all.erase(known);
    add_with_members(local.value, local.name, 0, all);
  }
  return all;
}

}  // namespace sdt
