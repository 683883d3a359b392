// Adding and removing our events, and nobody else's.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tracefs/event_plan.h"
#include "tracefs/registry.h"
#include "tracefs/tracefs.h"

namespace sdt {

class EventSession {
 public:
  explicit EventSession(const std::optional<std::string>& tracefs_directory);

  [[nodiscard]] const Tracefs& tracefs() const { return tracefs_; }
  // The events that we added and that the kernel still has.
  [[nodiscard]] std::vector<UprobeEvent> our_events() const;

  // All or nothing. An event that is there already, as planned, is left as it is.
  void add(const EventPlan& plan, bool enable);
  // Takes one of our_events(). If it cannot go, it stays as it was.
  void remove(const EventName& name);

 private:
  [[nodiscard]] bool is_in_kernel(const UprobeEvent& record) const;
  [[nodiscard]] bool is_already_added(const UprobeEvent& wanted) const;
  void undo(const std::vector<EventName>& defined, const std::vector<EventName>& enabled);
  void forget(const EventName& name);

  Tracefs tracefs_;
  Registry registry_;
  std::vector<UprobeEvent> records_;
  std::map<EventName, std::vector<std::string>> in_kernel_;
};

}  // namespace sdt
