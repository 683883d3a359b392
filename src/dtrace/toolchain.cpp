#include "dtrace/toolchain.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/error.h"
#include "base/files.h"

namespace sdt {
namespace {

Words words_of_variable(const char* variable, const Words& fallback = {}) {
  const char* value = std::getenv(variable);
  const auto words = split_words(value == nullptr ? "" : value);
  return words.empty() ? fallback : words;
}

// Its messages go to our standard error.
void run_tool(Words command, const char* variable) {
  std::vector<char*> argv;
  for (auto& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  pid_t pid = 0;
  if (const int code = ::posix_spawnp(&pid, argv[0], nullptr, nullptr, argv.data(), environ)) {
    throw system_error(command[0], "run it", code, fmt::format("install it, or set {}", variable));
  }
  int status = 0;
  while (::waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) throw system_error(command[0], "wait for it", errno);
  }
  if (status == 0) return;
  throw Error({.subject = command[0],
               .cause = WIFEXITED(status)
                            ? fmt::format("failed with status {}", WEXITSTATUS(status))
                            : fmt::format("was killed by signal {}", WTERMSIG(status)),
               .remedy = fmt::format("see its messages above, and check {}", variable)});
}

}  // namespace

std::string preprocess(const std::string& path, const std::vector<std::string>& flags) {
  // For a better message than cpp's, and no wait on a FIFO.
  const UniqueFd readable = open_regular_file(path);
  const WorkDirectory work;
  auto command = words_of_variable("CPP", {"cpp"});
  append_words(command, flags);
  // To `gcc -E`, a .d file is in the D language.
  append_words(command,
               {"-x", "c", path.starts_with('-') ? "./" + path : path, "-o", work / "out.i"});
  run_tool(command, "CPP");
  return read_file(work / "out.i");
}

std::string compile_object(std::string_view source, const std::vector<std::string>& flags) {
  const WorkDirectory work;
  replace_file(work / "semaphores.c", source);
  auto command = words_of_variable("CC", {"cc"});
  append_words(command, flags);
  append_words(command, words_of_variable("CFLAGS"));
  // Notes name the semaphores where link-time optimisation cannot see it. Debug information would
  // record the temporary directory, and make builds differ.
  append_words(command, {"-fPIC", "-fno-lto", "-g0", "-w", "-x", "c", "-c", work / "semaphores.c",
                         "-o", work / "semaphores.o"});
  run_tool(command, "CC and CFLAGS");
  return read_file(work / "semaphores.o");
}

}  // namespace sdt
