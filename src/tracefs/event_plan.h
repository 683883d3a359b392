// Sites -> the lines of uprobe_events. Nothing here touches the kernel.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "catalog/selector.h"
#include "tracefs/event_names.h"

namespace sdt {

struct ProbedFile {
  FileId id;
  std::string path;  // absolute and printable
  auto operator<=>(const ProbedFile&) const = default;
};

// One event of tracefs, with a line for each of its sites.
struct UprobeEvent {
  EventName name;
  // The probe's real name, printable. `function` is empty for a marker.
  std::string provider;
  std::string function;
  std::string probe;
  std::set<ProbedFile> files;
  std::vector<std::string> lines;

  [[nodiscard]] std::string probe_name() const;
};

// "0x1149(0x3030) user=%di:s32": what follows the path in one of an event's lines.
std::string_view after_path(std::string_view line);
FileOffset offset_in_line(std::string_view line);

struct EventPlan {
  std::vector<UprobeEvent> events;
  std::vector<std::string> warnings;
  // The paths that the lines use, and the files that they must still name when the kernel reads
  // them.
  std::set<std::pair<std::string, FileId>> paths;
};

enum class LineUse : bool { show, write };

// The sites must have no problem. Lines may name a module by its descriptor, so keep it open.
EventPlan plan_events(const std::vector<ModuleSites>& selected,
                      const std::optional<std::string>& group, LineUse use = LineUse::show);

}  // namespace sdt
