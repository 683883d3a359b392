#include "dtrace/toolchain.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/files.h"

namespace sdt {
namespace {

using Words = std::vector<std::string>;

// Removed, with all that it holds, when this object goes.
class WorkDirectory {
 public:
  WorkDirectory() {
    const char* parent = std::getenv("TMPDIR");
    path_ = std::string(parent != nullptr && *parent != '\0' ? parent : "/tmp") + "/sdt-XXXXXX";
    if (::mkdtemp(path_.data()) != nullptr) return;
    throw system_error(path_, "create a directory", errno, "set TMPDIR to a writable one");
  }
  WorkDirectory(const WorkDirectory&) = delete;
  WorkDirectory& operator=(const WorkDirectory&) = delete;
  ~WorkDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

Words words_of_variable(const char* variable, const Words& fallback = {}) {
  const char* value = std::getenv(variable);
  const auto words = split_words(value == nullptr ? "" : value);
  return words.empty() ? fallback : words;
}

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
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

std::vector<std::string> split_words(std::string_view text) {
  Words words;
  bool in_word = false;
  char quote = '\0';
  const auto word = [&]() -> std::string& {
    if (!std::exchange(in_word, true)) words.emplace_back();
    return words.back();
  };
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\' && quote != '\'' && i + 1 < text.size()) {
      if (text[++i] != '\n') word() += text[i];
    } else if (quote != '\0' && c == quote) {
      quote = '\0';
    } else if (quote == '\0' && (c == '\'' || c == '"')) {
      quote = c;
      word();
    } else if (quote == '\0' && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
    } else {
      word() += c;
    }
  }
  return words;
}

std::string preprocess(const std::string& path, const std::vector<std::string>& flags) {
  // For a better message than cpp's, and no wait on a FIFO.
  const UniqueFd readable = open_regular_file(path);
  const WorkDirectory work;
  auto command = words_of_variable("CPP", {"cpp"});
  append(command, flags);
  // To `gcc -E`, a .d file is in the D language.
  append(command, {"-x", "c", path.starts_with('-') ? "./" + path : path, "-o", work / "out.i"});
  run_tool(command, "CPP");
  return read_file(work / "out.i");
}

std::string compile_object(std::string_view source, const std::vector<std::string>& flags) {
  const WorkDirectory work;
  replace_file(work / "semaphores.c", source);
  auto command = words_of_variable("CC", {"cc"});
  append(command, flags);
  append(command, words_of_variable("CFLAGS"));
  // Notes name the semaphores where link-time optimisation cannot see it. Debug information would
  // record the temporary directory, and make builds differ.
  append(command, {"-fPIC", "-fno-lto", "-g0", "-w", "-x", "c", "-c", work / "semaphores.c", "-o",
                   work / "semaphores.o"});
  run_tool(command, "CC and CFLAGS");
  return read_file(work / "semaphores.o");
}

}  // namespace sdt
