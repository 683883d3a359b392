// Names that tracefs takes, for probes and arguments whose own names can be any text.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace sdt {

struct EventName {
  std::string group;
  std::string event;
  auto operator<=>(const EventName&) const = default;

  [[nodiscard]] std::string path() const { return group + "/" + event; }      // as tracefs has it
  [[nodiscard]] std::string for_perf() const { return group + ":" + event; }  // as `perf -e` does
};

// Whether tracefs takes `name` for a group or an event.
bool is_event_name(const std::string& name);

// Gives each wanted name one that tracefs takes, and no two the same. A name depends only on the
// set given to the constructor, so give it every marker of the file: then selecting fewer does not
// rename any.
class EventNamer {
 public:
  // `group`, if given, replaces every group.
  EventNamer(const std::set<EventName>& wanted, const std::optional<std::string>& group);

  // The first call for a name gives that name; later ones NAME_1, NAME_2, ...
  EventName next(const EventName& wanted);

 private:
  EventName claim(const EventName& stem, const std::string& suffix);

  std::map<EventName, EventName> first_names_;
  std::set<EventName> handed_out_;
  std::set<EventName> taken_;
};

// `name`, which is an identifier, changed if it is too long, reserved or among `taken`.
std::string field_name(const std::string& name, const std::vector<std::string>& taken);

}  // namespace sdt
