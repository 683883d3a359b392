#include "commands/edition/edition.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/tooling.h"
#include "commands/edition/verbs.h"

namespace sdt {
namespace {

void allow_only(const EditionOptions& options, const std::string& verb, const Words& allowed) {
  const std::pair<const char*, bool> flags[] = {{"--calls", !options.calls.empty()},
                                                {"--march", !options.marches.empty()},
                                                {"-o", options.output.has_value()},
                                                {"-j", options.jobs.has_value()},
                                                {"--edition", options.edition.has_value()},
                                                {"--argv0", options.argv0.has_value()},
                                                {"--table", options.table},
                                                {"--json", options.json}};
  for (const auto& [flag, is_given] : flags) {
    if (!is_given || std::count(allowed.begin(), allowed.end(), flag) != 0) continue;
    throw UsageError({.subject = flag,
                      .cause = fmt::format("does not go with `{}`", verb),
                      .remedy = "see `sdt-edition --help`"});
  }
}

void require_usage(bool is_met, const char* usage) {
  if (is_met) return;
  throw UsageError(
      {.cause = "wrong arguments", .remedy = fmt::format("use `sdt-edition {}`", usage)});
}

// Commas inside brackets belong to a C++ name.
Words comma_separated(const Words& lists) {
  Words names;
  for (const std::string& list : lists) {
    int depth = 0;
    std::string name;
    for (const char c : list + ",") {
      depth += static_cast<int>(c == '(' || c == '<') - static_cast<int>(c == ')' || c == '>');
      if (c != ',' || depth > 0) {
        name += c;
        continue;
      }
      if (!trim(name).empty()) names.emplace_back(trim(name));
      name.clear();
    }
  }
  return names;
}

}  // namespace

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

void edition_command(const EditionOptions& options) {
  require_usage(!options.operands.empty(), "twin|build|list|apply|run ...");
  const std::string& verb = options.operands.front();
  Words files(options.operands.begin() + 1, options.operands.end());
  const Words& rest = options.after_dashes;
  if (verb != "build") files.insert(files.end(), rest.begin(), rest.end());

  if (verb == "twin") {
    allow_only(options, verb, {"--calls", "-o"});
    const Words functions = comma_separated(options.calls);
    require_usage(files.size() == 1 && options.output && !functions.empty(),
                  "twin --calls F,G IN -o OUT");
    make_twin_file({files.front(), *options.output, functions});
  } else if (verb == "build") {
    allow_only(options, verb, {"--march", "-o", "-j"});
    const Words marches = comma_separated(options.marches);
    require_usage(files.empty() && !rest.empty() && !marches.empty(),
                  "build --march x86-64,x86-64-v3 -o OUT -- COMPILE-COMMAND...");
    const auto jobs = options.jobs.value_or(std::thread::hardware_concurrency());
    build_editions({marches, options.output, rest,
                    static_cast<unsigned>(std::clamp<std::uint64_t>(jobs, 1, 1024))});
  } else if (verb == "list") {
    allow_only(options, verb, {"--table", "--json"});
    require_usage(files.size() == 1 && !(options.table && options.json), "list [--table] FILE");
    list_editions(files.front(), options.table);
  } else if (verb == "apply") {
    allow_only(options, verb, {"--edition"});
    require_usage(files.size() == 1, "apply [--edition NAME] FILE");
    apply_edition(files.front(), options.edition);
  } else if (verb == "run") {
    allow_only(options, verb, {"--edition", "--argv0"});
    require_usage(!files.empty(), "run FILE [ARG]...");
    const std::string path = std::exchange(files.front(), options.argv0.value_or(files.front()));
    run_edition(path, options.edition, files);
  } else {
    throw UsageError({.subject = verb,
                      .cause = "no such verb",
                      .remedy = "choose twin, build, list, apply or run"});
  }
}

}  // namespace sdt
