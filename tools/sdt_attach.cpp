#include "base/memory_bound.h"
#include "cli/command_line.h"
#include "commands/attach/attach.h"

int main(int argc, char** argv) {
  sdt::bound_memory();
  sdt::CommandLine line({
      .name = "sdt-attach",
      .summary = "Make kernel events of probes, for perf and trace_pipe.",
      .usage = {"[OPTION]... FILE", "[OPTION]... -p PID", "--list"},
      .examples =
          {{"sdt-attach ./shop && perf record -e sdt_shop:checkout ./shop",
            "Attach every marker, and record one."},
           {"sdt-attach --enable -e shop:checkout ./shop", "Send one marker to trace_pipe."},
           {"sdt-attach --dry-run ./shop", "See the lines for uprobe_events; needs no root."},
           {"sdt-attach --remove ./shop", "Remove that file's events, even if it is gone."}},
  });
  sdt::AttachOptions options;
  line.option("probe,e", "PROBE", "select probes, such as shop:checkout or 'shop:*'; may repeat",
              options.descriptions);
  line.option("pid,p", "PID", "take the files from a live process; events stay system-wide",
              options.pid);
  line.flag("inlined", "an entry includes the calls that were inlined", options.inlined);
  line.flag("enable", "also turn the events on, for trace_pipe", options.enable);
  line.flag("dry-run", "print the lines instead of writing them", options.dry_run);
  line.flag("remove", "remove the events that sdt-attach made", options.remove);
  line.flag("list", "show the events that sdt-attach made", options.list);
  line.option("group", "GROUP", "the events' group, instead of sdt_PROVIDER", options.group);
  line.option("tracefs", "DIR", "where tracefs is mounted", options.tracefs);
  line.option("max-probes", "N", "allow up to N probes (default 10000)", options.max_probes);
  return line.run(argc, argv, [&](const sdt::Operands& operands) {
    options.files = operands.all();
    return sdt::run_attach(options);
  });
}
