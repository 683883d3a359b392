#include "cli/command_line.h"
#include "commands/edition/edition.h"

int main(int argc, char** argv) {
  sdt::CommandLine line({
      .name = "sdt-edition",
      .summary = "Keep several editions of the code in one ELF file, at the same addresses.",
      .usage = {"twin --calls F,G IN -o OUT",
                "build --march CPU,CPU [-j N] -o OUT -- COMPILE-COMMAND...", "list [--table] FILE",
                "apply [--edition NAME] FILE", "run [OPTION]... FILE [ARG]..."},
      .examples = {{"sdt-edition twin --calls __fentry__ shop.linked -o shop",
                    "Turn the calls into NOPs; SDT_EDITION=instrumented ./shop brings them back."},
                   {"sdt-edition build --march x86-64,x86-64-v3 -o shop -- cc -O2 main.c cart.c",
                    "Build one file with an edition for each CPU."},
                   {"sdt-edition apply shop", "Turn it into the best edition for this CPU."},
                   {"sdt-edition run shop --port 80",
                    "Run that edition, and leave the file alone."}},
  });
  sdt::EditionOptions options;
  line.option("calls", "F,G", "twin: the functions whose calls become NOPs", options.calls);
  line.option("march", "CPU,CPU", "build: a value of -march for each edition", options.marches);
  line.option("output,o", "OUT", "twin, build: the file to write", options.output);
  line.option("jobs,j", "N", "build: compilers at a time (one for each CPU)", options.jobs);
  line.flag("table", "list: print a table", options.table);
  line.flag("json", "list: print JSON (the default)", options.json);
  line.option("edition", "NAME", "apply, run: this one, not the best", options.edition);
  line.option("argv0", "NAME", "run: the name that the program sees", options.argv0);

  const auto words = sdt::with_program_set_apart(argc, argv);
  return line.run(static_cast<int>(words.size()), words.data(), [&](const sdt::Operands& operands) {
    options.operands = operands.positional;
    options.after_dashes = operands.after_dashes.value_or(std::vector<std::string>{});
    sdt::edition_command(options);
    return 0;
  });
}
