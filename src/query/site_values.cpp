#include "query/site_values.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace sdt {
namespace {

using Source = Field::Source;

std::string why_unreadable(const Argument& argument) {
  if (argument.encoding != Encoding::plain) {
    return "it does not fit 64 bits, or its memory cannot be read";
  }
  if (argument.type.kind == Kind::string) return "";
  return std::holds_alternative<Computed>(argument.location)
             ? "its expression divides by zero, or its memory cannot be read"
             : "its memory cannot be read";
}

std::string without_spaces(std::string_view text) {
  std::string dense(text);
  std::erase(dense, ' ');
  return dense;
}

}  // namespace

Field SiteValues::find_own(std::string_view name) const {
  const std::size_t count = std::min<std::size_t>(site.args.size(), HIT_MAX_VALUES);
  for (std::size_t i = 0; recorded != nullptr && i < recorded->values.size(); ++i) {
    const ValueInfo& value = recorded->values[i];
    if (value.name != name) continue;
    if (!value.argument) return {Source::recorded, static_cast<std::uint8_t>(i)};
    if (!site.has_signature) return {Source::argument, *value.argument};
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (site.args[i].name == name) return {Source::argument, static_cast<std::uint8_t>(i)};
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (!site.args[i].written.empty() &&
        without_spaces(site.args[i].written) == without_spaces(name)) {
      return {Source::argument, static_cast<std::uint8_t>(i)};
    }
  }
  const auto position = consume(name, "arg") ? parse_unsigned(name) : std::nullopt;
  if (!position || *position < 1 || *position > count) return {};
  return {Source::argument, static_cast<std::uint8_t>(*position - 1)};
}

// An argument hides `pid` and `tid`, which stay within reach as `$pid` and `$tid`. In a pair it is
// `duration` that hides an argument.
Field SiteValues::find(std::string_view name, Role role) const {
  if (consume(name, "start.")) return role == Role::start ? find_own(name) : Field{};
  if (consume(name, "end.")) return role == Role::end ? find_own(name) : Field{};
  const bool is_built_in = consume(name, "$");
  if (name == "duration" && (role == Role::start || role == Role::end)) {
    return {role == Role::end ? Source::duration : Source::absent};
  }
  if (const Field field = find_own(name); !is_built_in && field != Field{}) return field;
  if (site.kind == SiteKind::entry && consume(name, "entry.")) return find_own(name);
  if (name == "pid") return {Source::pid};
  if (name == "tid") return {Source::tid};
  return {};
}

Field SiteValues::find(const Terms& terms, std::size_t slot, Role role) const {
  const Term& term = terms.all[slot];
  if (role > Role::end) {
    const bool lends = (term.lender == Term::Lender::entry && role == Role::call_entry) ||
                       (term.lender == Term::Lender::during &&
                        (role == Role::during_start || role == Role::during_restart));
    return lends ? find(term.lent_name, role) : Field{};
  }
  if (const Field own = find(term.name, role); own != Field{}) return own;
  const auto index = static_cast<std::uint8_t>(slot);
  if (term.lender == Term::Lender::during && role != Role::end) return {Source::during, index};
  return entry_terms != nullptr && (*entry_terms)[slot] ? Field{Source::entry, index} : Field{};
}

std::vector<Field> SiteValues::arguments() const {
  std::vector<Field> fields;
  if (recorded == nullptr) {
    for (std::size_t i = 0; i < std::min<std::size_t>(site.args.size(), UINT8_MAX); ++i) {
      fields.push_back({Source::argument, static_cast<std::uint8_t>(i)});
    }
    return fields;
  }
  for (const ValueInfo& value : recorded->values) {
    fields.push_back(value.argument ? Field{Source::argument, *value.argument}
                                    : Field{Source::recorded, value.slot});
  }
  return fields;
}

const ValueInfo* SiteValues::recorded_value(Field field) const {
  if (recorded == nullptr) return nullptr;
  if (field.source == Source::recorded) return &recorded->values[field.index];
  if (field.source != Source::argument) return nullptr;
  const bool is_string = site.args[field.index].type.kind == Kind::string;
  for (const ValueInfo& value : recorded->values) {
    if (value.argument == field.index && (value.type.kind == Kind::string) == is_string) {
      return &value;
    }
  }
  return nullptr;
}

std::string SiteValues::obstacle(Field field) const {
  if (field.source != Source::argument) return "";
  const Argument& argument = site.args[field.index];
  if (const auto* unavailable = std::get_if<Unavailable>(&argument.location)) {
    return unavailable->reason;
  }
  if (recorded == nullptr || recorded_value(field) != nullptr) return "";
  const Type held = recorded->site.args[field.index].type;
  return held == argument.type ? "it was not recorded"
                               : fmt::format("it was recorded as a {}", type_name(held));
}

ValueInfo SiteValues::describe(Field field) const {
  const ValueInfo* kept = recorded_value(field);
  ValueInfo info = kept != nullptr ? *kept : ValueInfo{};
  if (field.source == Source::pid) info.reading = ValueInfo::Reading::pid;
  if (field.source == Source::tid) info.reading = ValueInfo::Reading::tid;
  if (field.source == Source::stack) info.type.kind = Kind::string;
  if (field.source == Source::truth) info.type.kind = Kind::boolean;
  info.is_duration = field.source == Source::duration;
  if (field.source == Source::entry) {
    info = (*entry_terms)[field.index].value_or(info);
    info.name.insert(0, "entry.");
    info.argument.reset();
    info.written.clear();
    info.zero_is_null = false;
    if (info.why_unreadable.empty()) info.why_unreadable = "no string can be read there";
    info.why_unreadable += ", or the call began before tracing did";
  }
  if (field.source != Source::argument) return info;

  const Argument& argument = site.args[field.index];
  if (kept == nullptr || site.has_signature) info.name = argument.name;
  if (info.name == argument.name) info.written = argument.written;
  info.type = argument.type;
  info.argument = field.index;
  if (kept == nullptr) {
    info.is_length = argument.is_length;
    info.why_unreadable = why_unreadable(argument);
    info.zero_is_null = argument.type.kind == Kind::string && !argument.length_index &&
                        (std::holds_alternative<Register>(argument.location) ||
                         std::holds_alternative<Constant>(argument.location));
    if (site.in_function.can_await_return && field.index > 0) {
      info.why_unreadable = "the function ended in a tail call that cannot be followed, or " +
                            (info.why_unreadable.empty() ? "it is no string" : info.why_unreadable);
      info.zero_is_null = false;
    }
    if (field.index < 64 && (type_infos >> field.index & 1) != 0) {
      info.reading = ValueInfo::Reading::type_name;
    }
  }
  if (std::string reason = obstacle(field); !reason.empty()) {
    info.why_unreadable = std::move(reason);
    info.zero_is_null = false;
  }
  return info;
}

}  // namespace sdt
