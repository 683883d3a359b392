#include <utility>

#include "base/memory_bound.h"
#include "cli/command_line.h"
#include "commands/trace/trace.h"

namespace {

sdt::Synopsis synopsis() {
  return {
      .name = "sdt-trace",
      .summary = "Trace markers and functions: typed events, counts, histograms and latencies.",
      .usage = {"[OPTION]... FILE", "[OPTION]... -p PID", "[OPTION]... -- COMMAND [ARG]...",
                "[OPTION]... --from RECORDING"},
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
          {"sdt-trace -e 'a.out:parse*:*' --tree --duration 10 -p 1234",
           "Show which functions call which, and where their time goes."},
          {"sdt-trace -e 'a.out::*' --record spike.sdt --last 50ms --budget 5 --and -e "
           "a.out:serve:entry --latency return --where 'duration > 20ms' --trigger -p 1234",
           "Keep all calls, and write those that came before and during each slow one."},
          {"sdt-trace -e 'postgresql:query__*' --stack --record pg.sdt --duration 60 -p 1234",
           "Record a minute, to ask about later."},
          {"sdt-trace --from pg.sdt -e postgresql:query__start --latency query__done --by query "
           "--sort sum --top 10",
           "Show the ten queries of that minute that took most time in all."},
      }};
}

void declare_question_flags(sdt::CommandLine& line, sdt::QuestionFlags& flags) {
  line.option("probe,e", "PROBE", "select probes; may repeat (default: the program's markers)",
              flags.probes);
  line.option("where", "EXPR", "keep only what passes this filter", flags.where);
  line.option("show", "A,B", "show or record these values in place of the arguments", flags.show);
  line.flag("count", "count the events of each probe", flags.count);
  line.flag("annotate", "with --count and -e MODULE:FUNCTION: show counts in its disassembly",
            flags.annotate);
  line.option("by", "A,B", "split counts and histograms by these arguments, pid or tid", flags.by);
  line.option("sum", "ARG", "count, and add this argument up", flags.sum);
  line.option("hist", "ARG", "a histogram of this argument, with percentiles", flags.hist);
  line.option("latency", "END", "time each probe until END fires on its thread; may repeat",
              flags.latency);
  line.option("match", "A[=B]", "with --latency: pair by equal values, across threads",
              flags.match);
  line.flag("open", "with --latency: report the starts that have no end yet, by age", flags.open);
  line.option("during", "START", "keep only hits inside this pair; during.NAME is its value",
              flags.during);
  line.option("until", "END", "what ends --during, if not its return or its __done", flags.until);
  line.flag("tree", "nest calls and spans, with the total and self time of each path", flags.tree);
  line.flag("events", "with --latency or --tree: show each pair or call, not totals", flags.events);
  line.flag("inlined", "let wildcards take inlined calls too, as plain names do", flags.inlined);
  line.flag("stack", "add the call stack; with --count, print folded stacks", flags.stack);
  line.option("sort", "COLUMN", "order rows by count (default), sum, mean, max, p99, ...",
              flags.sort);
  line.option("top", "N", "print only the first N rows", flags.top);
  line.flag("live", "redraw the table in place, with rates", flags.live);
  line.option("interval", "S", "report totals every S seconds", flags.interval);
  line.flag("json", "print JSON Lines", flags.json);
  line.option("output,o", "FILE", "print to this file", flags.output);
  line.option("record", "FILE", "keep the hits in this file, for --from", flags.record);
  line.option("last", "SIZE|TIME", "with --record: keep only the latest, and write snapshots",
              flags.last);
  line.flag("trigger", "print each match, and take a snapshot of --last", flags.trigger);
  line.option("max-snapshots", "N", "write at most N snapshots (default 10)", flags.max_snapshots);
  line.option("flame", "FILE.svg", "draw a flame graph of --stack or --tree", flags.flame);
  line.option("timeline", "FILE", "write Trace Event JSON, for Perfetto", flags.timeline);
  line.option("prometheus", "FILE", "keep totals in this file, for node_exporter",
              flags.prometheus);
  line.option("max-series", "N", "keys that --prometheus keeps apart (default 1000)",
              flags.max_series);
}

void declare_run_flags(sdt::CommandLine& line, sdt::TraceFlags& flags) {
  line.option("pid,p", "PID", "trace this process, with its threads and children", flags.pid);
  line.option("from", "FILE", "read the hits from this recording", flags.from);
  line.option("user", "NAME", "as root: run the command as this user", flags.user);
  line.option("duration", "S", "stop after S seconds", flags.duration);
  line.option("budget", "PERCENT", "turn off the hottest probes while they cost more than this",
              flags.budget);
  line.option("signatures", "FILE.d", "take argument names and types from a DTrace provider file",
              flags.signatures);
  line.option("string-size", "N", "bytes kept of a string (default 4096)", flags.string_size);
  line.option("max-probes", "N", "allow up to N probes (default 10000)", flags.max_probes);
  line.flag("wait", "let -e match only a library or program that is loaded later", flags.wait);
  line.option("engine", "NAME", "auto (default), kernel or inprocess", flags.engine);
}

}  // namespace

int main(int argc, char** argv) {
  sdt::bound_memory();
  sdt::CommandLine line(synopsis());
  sdt::TraceFlags flags;
  sdt::QuestionFlags question;
  const auto end_question = [&] { flags.questions.push_back(std::exchange(question, {})); };
  declare_question_flags(line, question);
  line.separator("and", "start another question, with its own flags from those above",
                 end_question);
  declare_run_flags(line, flags);
  return line.run(argc, argv, [&](const sdt::Operands& operands) {
    end_question();
    flags.files = operands.positional;
    flags.command = operands.after_dashes;
    return sdt::run_trace(flags);
  });
}
