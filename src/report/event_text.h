// Events as aligned lines for people.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/output.h"
#include "query/event.h"
#include "query/planner.h"

namespace sdt {

class TextEvents : public EventSink {
 public:
  // Times are shown as seconds since `origin`.
  TextEvents(Output& output, const Planner& planner, std::uint64_t origin)
      : output_(output), planner_(planner), origin_(origin) {}
  void on_event(const Event& event) override;

 private:
  void learn_new_sites();

  Output& output_;
  const Planner& planner_;
  std::uint64_t origin_;
  std::vector<std::string> names_;  // by SiteId; printable
  std::size_t name_width_ = 0;
  bool has_header_ = false;
};

}  // namespace sdt
