#include "edition/toolchain.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace sdt {
namespace {

// The flags that choose the machine, such as -mavx2, -m32 and --target.
Words machine_flags(const CompileCommand& command) {
  Words flags;
  for (const auto& item : command.items) {
    const std::string& flag = item.words.front();
    if (flag.starts_with("-m") || flag == "-target" || flag.starts_with("--target")) {
      append_words(flags, item.words);
    }
  }
  return flags;
}

}  // namespace

EditionToolchain EditionToolchain::examine(CompileCommand command, const Words& marches,
                                           BuildRunner& runner) {
  std::vector<BuildStep> steps;
  for (const std::string& march : marches) {
    Words words = command.compiler;
    append_words(words, machine_flags(command));
    append_words(words, {"-march=" + march, "-w", "-dM", "-E", "-x", "c", "/dev/null"});
    steps.push_back({fmt::format("trying -march={}", march), words});
  }
  const auto macros = runner.run(steps);
  const auto defines = [&](const char* macro) {
    return macros.front().find(fmt::format("#define {} ", macro)) != std::string::npos;
  };
  if (!defines("__x86_64__") || !defines("__LP64__")) {
    throw Error({.subject = command.compiler.back(),
                 .cause = "does not compile for x86-64",
                 .remedy = "editions need GCC or Clang, and exist only on x86-64"});
  }
  EditionToolchain toolchain{.command = std::move(command), .is_clang = defines("__clang__")};
  auto& targets = toolchain.targets;
  for (std::size_t i = 0; i < marches.size(); ++i) {
    if (const auto unknown = CpuFeatures::unknown_in(macros[i]); !unknown.empty()) {
      throw Error({.subject = "-march=" + marches[i],
                   .cause = fmt::format("it defines {}, which sdt-edition cannot test a CPU for",
                                        join(unknown, ", ")),
                   .remedy = "turn that off with the compiler's -mno- flag, or use a newer sdt"});
    }
    targets.push_back({marches[i], CpuFeatures::of_macros(macros[i])});
  }
  const auto base = std::min_element(targets.begin(), targets.end(), [](auto& a, auto& b) {
    return a.needs.count() < b.needs.count();
  });
  std::rotate(targets.begin(), base, base + 1);
  return toolchain;
}

Words EditionToolchain::compiler_for(const EditionTarget& target) const {
  Words words = command.compiler;
  append_words(words, {"-march=" + target.name, "-ffunction-sections"});
  // Each step gets all flags, those for the other steps too.
  if (is_clang) words.emplace_back("-Qunused-arguments");
  return words;
}

BuildStep EditionToolchain::compile_step(const CompileCommand::Item& source,
                                         const EditionTarget& target,
                                         const std::string& object) const {
  Words words = compiler_for(target);
  append_words(words, command.words_of(CompileCommand::Role::kFlag));
  if (!source.language.empty()) append_words(words, {"-x", source.language});
  append_words(words, {"-c", source.words.front(), "-o", object});
  return {fmt::format("compiling {} for {}", source.words.front(), target.name), words};
}

BuildStep EditionToolchain::support_step(const std::string& source,
                                         const std::string& object) const {
  Words words = command.compiler;
  for (const auto& item : command.items) {
    const std::string& flag = item.words.front();
    if (flag == "-target" || flag.starts_with("--target")) append_words(words, item.words);
  }
  // One object without the CET mark would take it from the whole program.
  append_words(words, {"-march=x86-64", "-O1", "-fPIC", "-ffreestanding", "-fno-stack-protector",
                       "-fcf-protection=full", "-w", "-x", "c", "-c", source, "-o", object});
  return {"compiling the start-up check", words};
}

}  // namespace sdt
