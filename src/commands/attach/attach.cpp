#include "commands/attach/attach.h"

#include <fmt/format.h>

#include "base/messages.h"
#include "base/text.h"
#include "report/table.h"
#include "tracefs/session.h"

namespace sdt {
namespace {

void check_usage(const AttachOptions& options) {
  const auto refuse_if = [](bool is_wrong, const std::string& cause, const char* remedy) {
    if (is_wrong) throw UsageError({.cause = cause, .remedy = remedy});
  };
  const std::size_t targets = options.files.size() + (options.pid ? 1 : 0);
  const bool selects = !options.descriptions.empty() || options.group;
  refuse_if(options.list &&
                (targets > 0 || selects || options.remove || options.enable || options.dry_run),
            "--list shows all of our events", "give it alone");
  refuse_if(targets > 1, "more than one target is named", "name one file, or give -p PID");
  refuse_if(targets == 0 && !options.list && !(options.remove && selects), "no target is named",
            "name a file, or give -p PID");
  refuse_if(options.remove && options.enable, "--remove and --enable contradict each other",
            "give one");
  refuse_if(options.group && !is_event_name(*options.group),
            fmt::format("'{}' cannot name a group", options.group.value_or("")),
            "use at most 63 letters, digits and underscores, and no digit first");
}

int list_events(const AttachOptions& options) {
  const EventSession session(options.tracefs);
  const std::vector<UprobeEvent> events = session.our_events();
  Output output;
  Table table(output, {{"EVENT"}, {"PROBE"}, {"SITES", true}, {"STATE"}, {"FILE"}});
  for (const UprobeEvent& event : events) {
    std::vector<std::string> paths;
    for (const ProbedFile& file : event.files) paths.push_back(file.path);
    table.add({event.name.for_perf(), event.probe_name(), std::to_string(event.lines.size()),
               session.tracefs().is_enabled(event.name) ? "enabled" : "disabled",
               join(paths, ", ")});
  }
  table.finish();
  output.flush();
  if (events.empty()) note("no events are attached");
  return 0;
}

}  // namespace

int run_attach(const AttachOptions& options) {
  check_usage(options);
  if (options.list) return list_events(options);
  return options.remove ? remove_events(options) : add_events(options);
}

}  // namespace sdt
