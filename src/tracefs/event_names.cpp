#include "tracefs/event_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdint>

#include "base/text.h"

namespace sdt {
namespace {

constexpr std::size_t kLongestEventName = 63;
constexpr std::size_t kLongestFieldName = 32;

std::string with_suffix(const std::string& stem, const std::string& suffix, std::size_t limit) {
  return stem.substr(0, limit - suffix.size()) + suffix;
}

// FNV-1a, because scripts keep these names: it must be the same in every build.
std::string hash_suffix(const std::string& text) {
  std::uint32_t hash = 2166136261U;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 16777619U;
  return fmt::format("_{:06x}", hash & 0xffffff);
}

std::string as_event_name(const std::string& text) {
  std::string name = text;
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  if (!is_identifier(name)) name.insert(0, "_");
  // These files lie beside a group's events, and the first beside the groups.
  if (name == "enable" || name == "filter") name += '_';
  if (name.size() <= kLongestEventName) return name;
  return with_suffix(name, hash_suffix(text), kLongestEventName);
}

}  // namespace

bool is_event_name(const std::string& name) { return as_event_name(name) == name; }

EventNamer::EventNamer(const std::set<EventName>& wanted, const std::optional<std::string>& group) {
  std::map<EventName, std::vector<EventName>> claimants;
  for (const EventName& name : wanted) {
    claimants[{group.value_or(as_event_name(name.group)), as_event_name(name.event)}].push_back(
        name);
  }
  for (const auto& entry : claimants) taken_.insert(entry.first);
  for (const auto& [stem, rivals] : claimants) {
    const auto is_unchanged = [](const EventName& name) {
      return is_event_name(name.group) && is_event_name(name.event);
    };
    const bool has_one_heir = std::count_if(rivals.begin(), rivals.end(), is_unchanged) == 1;
    for (const EventName& name : rivals) {
      const bool keeps_stem = rivals.size() == 1 || (has_one_heir && is_unchanged(name));
      first_names_[name] = keeps_stem ? stem : claim(stem, hash_suffix(name.path()));
    }
  }
}

EventName EventNamer::next(const EventName& wanted) {
  const EventName& first = first_names_.at(wanted);
  return handed_out_.insert(wanted).second ? first : claim(first, "");
}

EventName EventNamer::claim(const EventName& stem, const std::string& suffix) {
  for (int number = suffix.empty() ? 1 : 0;; ++number) {
    const std::string ending = number == 0 ? suffix : fmt::format("{}_{}", suffix, number);
    EventName name{stem.group, with_suffix(stem.event, ending, kLongestEventName)};
    if (taken_.insert(name).second) return name;
  }
}

std::string field_name(const std::string& name, const std::vector<std::string>& taken) {
  static const std::set<std::string> reserved = {
      "common_type", "common_flags", "common_preempt_count", "common_pid",
      "common_tgid", "__probe_ip",   "__probe_func",         "__probe_ret_ip"};
  std::string field = name.substr(0, kLongestFieldName);
  for (int number = 1;
       reserved.contains(field) || std::count(taken.begin(), taken.end(), field) > 0; ++number) {
    field = with_suffix(name, fmt::format("_{}", number), kLongestFieldName);
  }
  return field;
}

}  // namespace sdt
