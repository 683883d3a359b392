// Which events are ours, and for which files. The kernel cannot say, and it silently appends to an
// event whose name is repeated.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"
#include "tracefs/event_plan.h"

namespace sdt {

// The file's text: a line with its version, then a line "KEY VALUE" for each fact of each event.
std::string format_registry(const std::vector<UprobeEvent>& events);
// Throws an Error for another version's text.
std::vector<UprobeEvent> parse_registry(std::string_view text, const std::string& path);

// The file under /run/sdt. Other sdt-attach commands wait while this object lives.
class Registry {
 public:
  Registry();

  [[nodiscard]] std::vector<UprobeEvent> load() const;
  void save(const std::vector<UprobeEvent>& events);

 private:
  UniqueFd lock_;
};

}  // namespace sdt
