#include <utility>
#include <vector>

#include "base/memory_bound.h"
#include "cli/command_line.h"
#include "commands/trace/trace.h"

namespace {

std::vector<sdt::Synopsis::Example> examples() {
  return {
      {"sdt-trace -- ./shop", "Run a program and show every marker that it fires."},
      {"sdt-trace -e '*:*' --wait --count -- ruby app.rb",
       "Find out which markers a program and its libraries fire."},
      {"sdt-trace -e shop:request --where 'bytes > 4096 && path ~ \"/api/*\"' -p 1234",
       "Show some events of a running process and its children."},
      {"sdt-trace -e server:handle:entry --latency return --by request.path --sort max -p 1234",
       "Time a function, split by a member of its argument, with the slowest first."},
      {"sdt-trace -e python:import__find__load__start --latency import__find__load__done "
       "--by module --sort sum --top 10 -- python3 app.py",
       "Show the ten slowest imports of a Python program."},
      {"sdt-trace -e hotspot:class__loaded --show class -- java App",
       "Show the classes that a Java program loads."},
      {"sdt-trace -e postgresql:query__start --latency query__done --where 'duration > 10ms' "
       "-p 1234",
       "Show slow queries with their text."},
      {"sdt-trace -e libstdcxx:throw --stack -- ./server", "Show who throws which C++ exception."},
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
  };
}

std::vector<sdt::Synopsis::Glossary> glossaries() {
  return {
      {"A PROBE is one of these, and may have * and ? in it",
       {{"PROVIDER:NAME", "a marker or span; `sdt-list --table -p PID` shows those of a process"},
        {"MODULE:FUNCTION:entry", "a call; MODULE is a file's name, or a.out for the program"},
        {"MODULE:FUNCTION:return", "its return; MODULE:FUNCTION:* is both"},
        {"MODULE:ns::T::f:entry", "a C++ function, by its full name or as *::f"},
        {"FILE.c:LINE", "a source line"}}},
      {"A VALUE is one of these",
       {{"path, arg1, retval", "an argument or result; `sdt-list --values` shows what there is"},
        {"req->user.name", "a member, local or global, if the program was built with -g"},
        {"str(P), str(P, N)", "the text at an address"},
        {"pid, tid, comm", "the process, the thread and its name"},
        {"duration", "the time of a span, or of a pair with --latency"},
        {"entry.NAME, during.NAME", "a value at the call's entry, or at the START of --during"}}},
      {"A FILTER joins tests like these with &&, || and !",
       {{"duration > 10ms", "compares numbers, which may have a unit of time or size"},
        {"path == \"/cart\"", "compares text"},
        {"path ~ \"/api/*\"", "matches text against a pattern"}}},
  };
}

sdt::Synopsis synopsis() {
  return {.name = "sdt-trace",
          .summary = "Trace markers and functions: typed events, counts, histograms and latencies.",
          .usage = {"[OPTION]... FILE", "[OPTION]... -p PID", "[OPTION]... -- COMMAND [ARG]...",
                    "[OPTION]... --from RECORDING"},
          .examples = examples(),
          .glossaries = glossaries()};
}

void declare_selecting_flags(sdt::CommandLine& line, sdt::QuestionFlags& flags) {
  line.heading("Choosing what to see");
  line.option("probe,e", "PROBE", "select probes; may repeat (default: the program's markers)",
              flags.probes);
  line.flag("inlined", "let wildcards take inlined calls too, as plain names do", flags.inlined);
  line.option("where", "FILTER", "keep only the hits that pass this filter", flags.where);
  line.option("during", "START", "keep only the hits between the probe START and its end",
              flags.during);
  line.option("until", "END", "what ends --during, if not its return or its __done", flags.until);
  line.option("show", "VALUE,...", "show or record these values in place of the arguments",
              flags.show);
  line.flag("stack", "add the call stack; with --count, print folded stacks", flags.stack);
}

void declare_total_flags(sdt::CommandLine& line, sdt::QuestionFlags& flags) {
  line.heading("Adding up");
  line.flag("count", "count the hits of each probe", flags.count);
  line.option("by", "VALUE,...", "split counts, histograms and times by these values", flags.by);
  line.option("sum", "VALUE", "count, and add this value up", flags.sum);
  line.option("hist", "VALUE", "make a histogram of this value, with percentiles", flags.hist);
  line.option("sort", "COLUMN", "order rows by count (default), sum, mean, max, p99, ...",
              flags.sort);
  line.option("top", "N", "print only the first N rows", flags.top);
  line.option("interval", "S", "report totals every S seconds", flags.interval);
  line.flag("live", "redraw the table in place, with rates", flags.live);
  line.flag("annotate", "with --count and -e MODULE:FUNCTION: show counts in its disassembly",
            flags.annotate);
}

void declare_timing_flags(sdt::CommandLine& line, sdt::QuestionFlags& flags) {
  line.heading("Timing");
  line.option("latency", "END", "time each hit until END, a marker or `return`; may repeat",
              flags.latency);
  line.option("match", "A[=B]", "with --latency: pair by equal values, across threads",
              flags.match);
  line.flag("open", "with --latency: report the starts that have no end yet, by age", flags.open);
  line.flag("tree", "nest calls and spans, with the total and self time of each path", flags.tree);
  line.flag("events", "with --latency or --tree: show each pair or call, not totals", flags.events);
}

void declare_output_flags(sdt::CommandLine& line, sdt::QuestionFlags& flags) {
  line.heading("Output");
  line.option("output,o", "FILE", "print to this file", flags.output);
  line.flag("json", "print JSON Lines", flags.json);
  line.option("flame", "FILE.svg", "draw a flame graph of --stack or --tree", flags.flame);
  line.option("timeline", "FILE", "write Trace Event JSON, for Perfetto", flags.timeline);
  line.option("prometheus", "FILE", "keep totals in this file, for node_exporter",
              flags.prometheus);
  line.option("max-series", "N", "keys that --prometheus keeps apart (default 1000)",
              flags.max_series);
}

void declare_recording_flags(sdt::CommandLine& line, sdt::QuestionFlags& flags) {
  line.heading("Recording, and catching a spike");
  line.option("record", "FILE", "keep the hits in this file, for --from", flags.record);
  line.option("last", "SIZE|TIME", "with --record: keep only the latest, and write snapshots",
              flags.last);
  line.flag("trigger", "print each match, and take a snapshot of --last", flags.trigger);
  line.option("max-snapshots", "N", "write at most N snapshots (default 10)", flags.max_snapshots);
}

void declare_target_flags(sdt::CommandLine& line, sdt::TraceFlags& flags) {
  line.heading("The target");
  line.option("pid,p", "PID", "trace this process, with its threads and children", flags.pid);
  line.option("from", "FILE", "read the hits from this recording", flags.from);
  line.option("user", "NAME", "as root: run the command as this user", flags.user);
  line.flag("wait", "let -e match only a library or program that is loaded later", flags.wait);
  line.option("duration", "S", "stop after S seconds", flags.duration);
}

void declare_run_flags(sdt::CommandLine& line, sdt::TraceFlags& flags) {
  line.heading("The whole run");
  line.option("engine", "NAME", "auto (default), kernel or inprocess, which needs no root",
              flags.engine);
  line.option("budget", "PERCENT", "turn off the hottest probes while they cost more than this",
              flags.budget);
  line.option("signatures", "FILE.d", "take argument names and types from a DTrace provider file",
              flags.signatures);
  line.option("string-size", "N", "bytes kept of a string (default 4096)", flags.string_size);
  line.option("max-probes", "N", "allow up to N probes (default 10000)", flags.max_probes);
}

}  // namespace

int main(int argc, char** argv) {
  sdt::bound_memory();
  sdt::CommandLine line(synopsis());
  sdt::TraceFlags flags;
  sdt::QuestionFlags question;
  const auto end_question = [&] { flags.questions.push_back(std::exchange(question, {})); };
  declare_selecting_flags(line, question);
  declare_total_flags(line, question);
  declare_timing_flags(line, question);
  declare_output_flags(line, question);
  declare_recording_flags(line, question);
  line.heading("Several questions in one run");
  line.separator("and", "start another question, with its own flags from those above",
                 end_question);
  declare_target_flags(line, flags);
  declare_run_flags(line, flags);
  line.heading("About sdt-trace");  // over --help and --version
  return line.run(argc, argv, [&](const sdt::Operands& operands) {
    end_question();
    flags.files = operands.positional;
    flags.command = operands.after_dashes;
    return sdt::run_trace(flags);
  });
}
