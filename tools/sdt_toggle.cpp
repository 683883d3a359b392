#include "base/memory_bound.h"
#include "cli/command_line.h"
#include "commands/toggle/toggle.h"

int main(int argc, char** argv) {
  sdt::bound_memory();
  sdt::CommandLine line({
      .name = "sdt-toggle",
      .summary =
          "Turn the semaphores and switches of a live process on or off, without stopping it.",
      .usage = {"[OPTION]... -p PID (on | off | status)"},
      .examples =
          {{"sdt-toggle -p 4242 status", "Show what is on in the executable, and for whom."},
           {"sdt-toggle -p 4242 -e shop:cart on", "Make SDT_PROBE_ENABLED(shop, cart) true."},
           {"sdt-toggle -p 4242 -e '*:*' off", "Undo every toggle; tracers keep their counts."}},
  });
  sdt::ToggleOptions options;
  line.option("probe,e", "PROBE", "select markers and switches, such as 'shop:*'; may repeat",
              options.descriptions);
  line.option("pid,p", "PID", "the process", options.pid);
  line.flag("json", "print JSON instead of a table", options.json);
  return line.run(argc, argv, [&](const sdt::Operands& operands) {
    options.actions = operands.all();
    return sdt::run_toggle(options);
  });
}
