#include "base/memory_bound.h"
#include "cli/command_line.h"
#include "commands/trace/trace.h"

namespace {

sdt::Synopsis synopsis() {
  return {
      .name = "sdt-trace",
      .summary = "Trace markers and functions: typed events, counts, histograms and latencies.",
      .usage = {"[OPTION]... FILE", "[OPTION]... -p PID", "[OPTION]... -- COMMAND [ARG]..."},
      .examples = {
          {"sdt-trace -- ./shop", "Run a program and show every marker that it fires."},
          {"sdt-trace -e shop:request --where 'bytes > 4096 && path ~ \"/api/*\"' -p 1234",
           "Show some events of a running process and its children."},
          {"sdt-trace -e python:function__return --count --by func -- python3 app.py",
           "Count the calls of each Python function."},
          {"sdt-trace -e postgresql:query__start --latency query__done --where 'duration > 10ms' "
           "-p 1234",
           "Show slow queries with their text."},
          {"sdt-trace -e libstdcxx:throw --stack -- ./server",
           "Show who throws which C++ exception."},
          {"sdt-trace -e libc:malloc:entry --hist arg1 --duration 10 -p 1234",
           "Chart the sizes that a process asks for."},
      }};
}

void declare_flags(sdt::CommandLine& line, sdt::TraceOptions& options) {
  line.option("probe,e", "PROBE", "select probes; may repeat (default: the program's markers)",
              options.probes);
  line.option("pid,p", "PID", "trace this process, with its threads and children", options.pid);
  line.option("user", "NAME", "as root: run the command as this user", options.user);
  line.option("where", "EXPR", "keep only what passes this filter", options.where);
  line.flag("count", "count the events of each probe", options.count);
  line.flag("annotate", "with --count and -e MODULE:FUNCTION: show counts in its disassembly",
            options.annotate);
  line.option("by", "A,B", "split counts and histograms by these arguments, pid or tid",
              options.by);
  line.option("hist", "ARG", "a histogram of this argument, with percentiles", options.hist);
  line.option("latency", "END", "time each probe until END fires on its thread; may repeat",
              options.latency);
  line.flag("events", "with --latency: show each pair instead of a histogram", options.events);
  line.flag("stack", "add the call stack; with --count, print folded stacks", options.stack);
  line.flag("json", "print JSON Lines", options.json);
  line.option("output,o", "FILE", "print to this file", options.output);
  line.option("timeline", "FILE", "write Trace Event JSON, for Perfetto", options.timeline);
  line.option("prometheus", "FILE", "keep totals in this file, for node_exporter",
              options.prometheus);
  line.option("max-series", "N", "keys that --prometheus keeps apart (default 1000)",
              options.max_series);
  line.option("interval", "S", "report totals every S seconds", options.interval);
  line.option("duration", "S", "stop after S seconds", options.duration);
  line.option("signatures", "FILE.d", "take argument names and types from a DTrace provider file",
              options.signatures);
  line.option("string-size", "N", "bytes kept of a string (default 4096)", options.string_size);
  line.option("max-probes", "N", "allow up to N probes (default 10000)", options.max_probes);
  line.flag("wait", "let -e match only a library or program that is loaded later", options.wait);
  line.option("engine", "NAME", "auto (default), kernel or inprocess", options.engine);
}

}  // namespace

int main(int argc, char** argv) {
  sdt::bound_memory();
  sdt::CommandLine line(synopsis());
  sdt::TraceOptions options;
  declare_flags(line, options);
  return line.run(argc, argv, [&options](const sdt::Operands& operands) {
    options.files = operands.positional;
    options.command = operands.after_dashes;
    return sdt::run_trace(options);
  });
}
