// The verbs that make editions: twin and build.
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "base/destination.h"
#include "base/messages.h"
#include "base/text.h"
#include "commands/edition/input.h"
#include "commands/edition/verbs.h"
#include "edition/link.h"
#include "edition/objects.h"

namespace sdt {
namespace {

bool is_program_without_runtime(const ElfImage& image) {
  const auto symbols = image.symbols();
  const auto is_named = [&](std::string_view prefix) {
    return std::any_of(symbols.begin(), symbols.end(),
                       [&](const ImageSymbol& symbol) { return symbol.name.starts_with(prefix); });
  };
  return is_named("__libc_start_main") && !is_named("sdt_edition_") && !is_named("sdt_switch_set");
}

void check_marches(const std::vector<std::string>& marches) {
  const auto refuse = [](std::string cause) {
    return UsageError({.subject = "--march",
                       .cause = std::move(cause),
                       .remedy = "give values of -march, as in x86-64,x86-64-v3"});
  };
  if (marches.size() > kMostEditions) throw refuse(fmt::format("names over {}", kMostEditions));
  std::set<std::string> seen;
  for (const std::string& march : marches) {
    if (!is_edition_name(march)) throw refuse(fmt::format("'{}' is not a CPU's name", march));
    if (!seen.insert(march).second) throw refuse(fmt::format("names {} twice", march));
  }
}

void refuse_overwriting_input(const CompileCommand& command, const std::string& output) {
  struct stat written {};
  if (::stat(output.c_str(), &written) != 0) return;
  for (const auto& item : command.items) {
    struct stat read {};
    if (::stat(item.words.front().c_str(), &read) == 0 && read.st_dev == written.st_dev &&
        read.st_ino == written.st_ino) {
      throw UsageError({.subject = output, .cause = "is also an input", .remedy = "change -o"});
    }
  }
}

}  // namespace

void make_twin_file(const TwinRequest& request) {
  const EditionInput input(request.input);
  if (input.file.type() != ET_EXEC && input.file.type() != ET_DYN) {
    throw Error({.subject = request.input,
                 .cause = "is not a program or shared library",
                 .remedy = "link it first, with -Wl,--emit-relocs"});
  }
  if (input.has_editions()) {
    throw Error({.subject = request.input,
                 .cause = input.is_twin() ? "is a twin already" : "has CPU editions already",
                 .remedy = "start from the file as an ordinary link makes it"});
  }
  const CallSites calls = find_call_sites(input.image, request.functions);
  struct stat status {};
  ::fstat(input.file.fd(), &status);
  replace_file(request.output, make_twin(input.image, calls.sites), status.st_mode & 0777);
  for (const std::string& warning : calls.warnings) warn(warning);
  if (is_program_without_runtime(input.image)) {
    warn(fmt::format(
        "{}: does not use libsdt, so SDT_EDITION will do nothing; include <sdt/edition.h> in one "
        "file and link with -lsdt, or set LD_PRELOAD=libsdt.so.0",
        request.input));
  }
}

void build_editions(const BuildRequest& request) {
  check_marches(request.marches);
  if (!request.output && makes_no_code(request.command)) {
    ::execvp(request.command.front().c_str(), argv_of(request.command).data());
    throw system_error(request.command.front(), "run it", errno,
                       "install it, or check the command");
  }
  auto command = CompileCommand::parse(request.command);
  const std::string output = request.output.value_or(command.output);
  if (output.empty()) throw UsageError({.cause = "build needs an output", .remedy = "add -o OUT"});
  refuse_overwriting_input(command, output);

  LinkedEditions linked;
  {
    BuildRunner runner(request.jobs);
    const auto toolchain = EditionToolchain::examine(std::move(command), request.marches, runner);
    if (toolchain.command.compiles_only) {
      replace_file(output, compile_object(toolchain, output, runner));
      return;
    }
    linked = link_editions(toolchain, output, runner);
  }
  for (const std::string& warning : linked.warnings) warn(warning);
  Progress progress;
  replace_file(output, combine_editions(std::move(linked.editions), output, progress), 0777);
}

}  // namespace sdt
