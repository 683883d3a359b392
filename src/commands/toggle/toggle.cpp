#include "commands/toggle/toggle.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/messages.h"
#include "commands/toggle/controls.h"
#include "commands/toggle/status.h"

namespace sdt {
namespace {

std::string checked_action(const ToggleOptions& options) {
  std::string action = options.actions.size() == 1 ? options.actions.front() : "";
  if (action != "on" && action != "off" && action != "status") {
    throw UsageError(
        {.cause = action.empty() ? "one action is needed" : "'" + action + "' is not an action",
         .remedy = "give on, off or status"});
  }
  if (!options.pid) throw UsageError({.cause = "no process is named", .remedy = "give -p PID"});
  if (action != "status" && options.descriptions.empty()) {
    throw UsageError({.cause = "nothing is selected to turn " + action,
                      .remedy = "give -e PROVIDER:NAME, or -e '*:*' for everything"});
  }
  return action;
}

void set_controls(const ProcessMemory& memory, const std::vector<Control>& controls, bool on) {
  const std::string subject = fmt::format("pid {}", raw(memory.pid()));
  if (std::none_of(controls.begin(), controls.end(),
                   [](const Control& each) { return each.can_toggle(); })) {
    throw Error({subject, "what is selected has no semaphore and is no switch",
                 "such a probe needs no toggling: listen with sdt-trace or sdt-attach"});
  }
  // Checked first, so that a refusal changes nothing.
  for (const Control& control : controls) {
    if (read_control(memory, control).state != "occupied") continue;
    throw Error({subject, "a breakpoint lies on the switch " + probe_name(control.site()),
                 "detach the debugger or tracer that put it there"});
  }
  for (const Control& control : controls) {
    set_control(memory, control, on);
    if (!on && read_control(memory, control).value != 0) {
      note(probe_name(control.site()) + " stays on while another tracer listens");
    }
  }
}

}  // namespace

int run_toggle(const ToggleOptions& options) {
  const std::string action = checked_action(options);
  const Pid pid = to_pid(*options.pid);
  Selector selector(parse_descriptions(options.descriptions), Selector::Switches::include);
  // Opened before the modules are read: if the process execs meanwhile, writes fail.
  const ProcessMemory memory(
      pid, action == "status" ? ProcessMemory::Access::read : ProcessMemory::Access::read_write);
  const std::vector<ModuleSites> selected = select_in_process(pid, selector);
  const std::vector<Control> controls = find_controls(selected);
  if (action != "status") set_controls(memory, controls, action == "on");
  if (controls.empty())
    note("its executable has no markers or switches; -e '*:*' searches its libraries too");

  Output output;
  (options.json ? write_status_json : write_status_table)(output, memory, controls);
  output.flush();
  return 0;
}

}  // namespace sdt
