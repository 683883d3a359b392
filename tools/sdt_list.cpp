#include "base/memory_bound.h"
#include "cli/command_line.h"
#include "commands/list/list.h"

int main(int argc, char** argv) {
  sdt::bound_memory();
  sdt::CommandLine line({
      .name = "sdt-list",
      .summary = "List the markers, switches and function probes of files or of a process.",
      .usage = {"[OPTION]... PATH...", "[OPTION]... -p PID"},
      .examples = {{"sdt-list --table /usr/bin/python3",
                    "Show the markers of one file, for people."},
                   {"sdt-list /usr/lib", "List every file with markers in a tree, as JSON."},
                   {"sdt-list --table -p 4242",
                    "Show all modules of a process, with run-time addresses."},
                   {"sdt-list --table -e libc:malloc: -p 4242",
                    "List malloc's entry, returns and instructions."},
                   {"sdt-list --table --values -e shop.c:120 ./shop",
                    "Show the variables of a source line."}},
  });
  sdt::ListOptions options;
  line.option("probe,e", "PROBE", "select probes, such as shop:checkout or 'shop:*'; may repeat",
              options.descriptions);
  line.option("pid,p", "PID", "list the modules of a live process", options.pid);
  line.flag("inlined", "an entry includes the calls that were inlined", options.inlined);
  line.flag("values", "also list what expressions can read at each site, with C types",
            options.values);
  line.flag("table", "print a table instead of JSON", options.table);
  return line.run(argc, argv, [&](const sdt::Operands& operands) {
    options.paths = operands.all();
    return sdt::run_list(options);
  });
}
