#include <fmt/format.h>

#include <algorithm>

#include "base/messages.h"
#include "base/output.h"
#include "base/text.h"
#include "catalog/attachable.h"
#include "catalog/kernel_hazards.h"
#include "commands/attach/attach.h"
#include "tracefs/session.h"

namespace sdt {
namespace {

std::vector<ModuleSites> select_sites(const AttachOptions& options, const std::string& target) {
  Selector selector(parse_descriptions(options.descriptions, options.inlined));
  if (options.pid) return select_in_process(to_pid(*options.pid), selector);
  ModuleSites selected{open_module(target)};
  selected.sites = selector.select(selected.module);
  selector.require_matches(target);
  return {std::move(selected)};
}

// A dry run for another processor still shows the line.
void guard_sites(ModuleSites& selected) {
  const KernelHazards hazards(selected.module);
  for (Site& site : selected.sites) {
    const auto problem = site.problem ? std::nullopt : hazards.problem(site);
    if (!problem) continue;
    if (runs_on_this_host(selected.module.file->machine())) site.problem = problem;
    site.warnings.push_back(*problem);
  }
}

void tell_what_matched(const EventPlan& plan, std::size_t sites) {
  for (const std::string& warning : plan.warnings) warn(warning);
  bool has_function_probes = false;
  for (const UprobeEvent& event : plan.events) {
    has_function_probes = has_function_probes || !event.function.empty();
    const bool is_renamed = !is_event_name(event.provider) || !is_event_name(event.probe);
    if (event.function.empty() && is_renamed) {
      note(fmt::format("{} is the event {}", event.probe_name(), event.name.for_perf()));
    }
  }
  if (has_function_probes) note(counted(sites, "probe") + " matched");
}

}  // namespace

int add_events(const AttachOptions& options) {
  const std::string target =
      options.pid ? fmt::format("pid {}", *options.pid) : options.files.front();
  std::vector<ModuleSites> selected = select_sites(options, target);
  for (ModuleSites& each : selected) {
    if (!options.dry_run) require_native(*each.module.file);
    guard_sites(each);
  }
  const std::size_t sites = keep_attachable(selected, target);
  require_within_limit(sites, options.max_probes, target);
  const EventPlan plan =
      plan_events(selected, options.group, options.dry_run ? LineUse::show : LineUse::write);

  Output output;
  if (options.dry_run) {
    for (const UprobeEvent& event : plan.events) output.write(join(event.lines, "\n") + "\n");
  } else {
    EventSession session(options.tracefs);
    session.add(plan, options.enable);
    for (const UprobeEvent& event : plan.events) output.write(event.name.for_perf() + "\n");
    if (options.enable && session.tracefs().mount_point().empty()) {
      note("to read trace_pipe, first run `mount -t tracefs tracefs /sys/kernel/tracing`");
    }
  }
  tell_what_matched(plan, sites);
  output.flush();
  return 0;
}

}  // namespace sdt
