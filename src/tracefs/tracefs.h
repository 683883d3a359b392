// The kernel's tracing file system: the only code that writes to it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "tracefs/event_names.h"

namespace sdt {

class Tracefs {
 public:
  // Without `directory`: where it is mounted, or else a mount that no other process sees.
  explicit Tracefs(const std::optional<std::string>& directory);

  // Where others can find it; empty for a private mount.
  [[nodiscard]] const std::string& mount_point() const { return mount_point_; }

  // Everyone's uprobe events, with their lines spelled as plan_events() spells them.
  [[nodiscard]] std::map<EventName, std::vector<std::string>> uprobe_events() const;
  // Whether an event of any kind, a kprobe's or a tracepoint's too, has this name.
  [[nodiscard]] bool has_event(const EventName& name) const;
  [[nodiscard]] bool is_enabled(const EventName& name) const;

  // Each throws an Error; define()'s quotes the kernel's error_log.
  void define(const EventName& name, const std::vector<std::string>& lines);
  void set_enabled(const EventName& name, bool on);
  void remove(const EventName& name);

 private:
  [[nodiscard]] std::string path_of(const std::string& file) const;
  [[nodiscard]] UniqueFd open_for_append(const std::string& file) const;

  std::string mount_point_;
  UniqueFd root_;
};

}  // namespace sdt
