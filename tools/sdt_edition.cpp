#include <fmt/core.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "commands/edition/edition_command.h"

namespace {

using Strings = std::vector<std::string>;

sdt::Synopsis edition_synopsis() {
  return {
      .name = "sdt-edition",
      .summary = "Keep several editions of the code in one ELF file, at the same addresses.",
      .usage = {"twin --calls F,G IN -o OUT",
                "build --march CPU,CPU [-j N] -o OUT -- COMPILE-COMMAND...", "list [--table] FILE",
                "apply [--edition NAME] FILE", "run [--edition NAME] [--argv0 NAME] FILE [ARG...]"},
      .examples = {
          {"sdt-edition twin --calls __fentry__ shop.linked -o shop",
           "Turn the calls into NOPs; SDT_EDITION=instrumented ./shop brings them back."},
          {"sdt-edition build --march x86-64,x86-64-v3 -o shop -- cc -O2 main.c cart.c",
           "Build one file with an edition for each CPU."},
          {"sdt-edition apply shop", "Turn it into the best edition for this CPU."},
          {"sdt-edition run shop --port 80", "Run that edition, and leave the file alone."}}};
}

struct EditionFlags {
  Strings calls;
  Strings marches;
  std::optional<std::string> output;
  std::optional<std::uint64_t> jobs;
  std::optional<std::string> edition;
  std::optional<std::string> argv0;
  bool table = false;
  bool json = false;

  void allow_only(const std::string& verb, const Strings& allowed) const {
    const std::pair<const char*, bool> flags[] = {{"--calls", !calls.empty()},
                                                  {"--march", !marches.empty()},
                                                  {"-o", output.has_value()},
                                                  {"-j", jobs.has_value()},
                                                  {"--edition", edition.has_value()},
                                                  {"--argv0", argv0.has_value()},
                                                  {"--table", table},
                                                  {"--json", json}};
    for (const auto& [flag, is_given] : flags) {
      if (!is_given || std::count(allowed.begin(), allowed.end(), flag) != 0) continue;
      throw sdt::UsageError({.subject = flag,
                             .cause = fmt::format("does not go with `{}`", verb),
                             .remedy = "see `sdt-edition --help`"});
    }
  }
};

void require_usage(bool is_met, const char* usage) {
  if (is_met) return;
  throw sdt::UsageError(
      {.cause = "wrong arguments", .remedy = fmt::format("use `sdt-edition {}`", usage)});
}

// Commas inside brackets belong to a C++ name.
Strings comma_separated(const Strings& lists) {
  Strings names;
  for (const std::string& list : lists) {
    int depth = 0;
    std::string name;
    for (const char c : list + ",") {
      depth += static_cast<int>(c == '(' || c == '<') - static_cast<int>(c == ')' || c == '>');
      if (c != ',' || depth > 0) {
        name += c;
        continue;
      }
      if (!sdt::trim(name).empty()) names.emplace_back(sdt::trim(name));
      name.clear();
    }
  }
  return names;
}

// After `run FILE`, every word is the program's: this puts "--" before FILE.
std::vector<const char*> with_program_set_apart(int argc, char** argv) {
  std::vector<const char*> words(argv, argv + argc);
  bool has_verb = false;
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = words[i];
    if (word == "--edition" || word == "--argv0") {
      ++i;
    } else if (word == "--" || (!has_verb && !word.starts_with('-') && word != "run")) {
      break;
    } else if (!word.starts_with('-') && std::exchange(has_verb, true)) {
      words.insert(words.begin() + i, "--");
      break;
    }
  }
  return words;
}

void carry_out(const EditionFlags& flags, const sdt::Operands& operands) {
  require_usage(!operands.positional.empty(), "twin|build|list|apply|run ...");
  const std::string& verb = operands.positional.front();
  Strings files(operands.positional.begin() + 1, operands.positional.end());
  const Strings rest = operands.after_dashes.value_or(Strings{});
  if (verb != "build") files.insert(files.end(), rest.begin(), rest.end());

  if (verb == "twin") {
    flags.allow_only(verb, {"--calls", "-o"});
    const Strings functions = comma_separated(flags.calls);
    require_usage(files.size() == 1 && flags.output && !functions.empty(),
                  "twin --calls F,G IN -o OUT");
    sdt::make_twin_file({files.front(), *flags.output, functions});
  } else if (verb == "build") {
    flags.allow_only(verb, {"--march", "-o", "-j"});
    const Strings marches = comma_separated(flags.marches);
    require_usage(files.empty() && !rest.empty() && !marches.empty(),
                  "build --march x86-64,x86-64-v3 -o OUT -- COMPILE-COMMAND...");
    const auto jobs = flags.jobs.value_or(std::thread::hardware_concurrency());
    sdt::build_editions({marches, flags.output, rest,
                         static_cast<unsigned>(std::clamp<std::uint64_t>(jobs, 1, 1024))});
  } else if (verb == "list") {
    flags.allow_only(verb, {"--table", "--json"});
    require_usage(files.size() == 1 && !(flags.table && flags.json), "list [--table] FILE");
    sdt::list_editions(files.front(), flags.table);
  } else if (verb == "apply") {
    flags.allow_only(verb, {"--edition"});
    require_usage(files.size() == 1, "apply [--edition NAME] FILE");
    sdt::apply_edition(files.front(), flags.edition);
  } else if (verb == "run") {
    flags.allow_only(verb, {"--edition", "--argv0"});
    require_usage(!files.empty(), "run FILE [ARG...]");
    const std::string path = std::exchange(files.front(), flags.argv0.value_or(files.front()));
    sdt::run_edition(path, flags.edition, files);
  } else {
    throw sdt::UsageError({.subject = verb,
                           .cause = "no such verb",
                           .remedy = "choose twin, build, list, apply or run"});
  }
}

}  // namespace

int main(int argc, char** argv) {
  EditionFlags flags;
  sdt::CommandLine command_line(edition_synopsis());
  command_line.option("calls", "F,G", "twin: the functions whose calls become NOPs", flags.calls);
  command_line.option("march", "CPU,CPU", "build: a value of -march for each edition",
                      flags.marches);
  command_line.option("output,o", "OUT", "twin, build: the file to write", flags.output);
  command_line.option("jobs,j", "N", "build: compilers at a time (one for each CPU)", flags.jobs);
  command_line.flag("table", "list: print a table", flags.table);
  command_line.flag("json", "list: print JSON (the default)", flags.json);
  command_line.option("edition", "NAME", "apply, run: this one, not the best", flags.edition);
  command_line.option("argv0", "NAME", "run: the name that the program sees", flags.argv0);
  const auto words = with_program_set_apart(argc, argv);
  return command_line.run(static_cast<int>(words.size()), words.data(),
                          [&](const sdt::Operands& operands) {
                            carry_out(flags, operands);
                            return 0;
                          });
}
