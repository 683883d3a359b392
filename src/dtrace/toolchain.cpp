#include "dtrace/toolchain.h"

#include <cstdlib>

#include "base/build_runner.h"
#include "base/files.h"

namespace sdt {
namespace {

Words words_of_variable(const char* variable, const Words& fallback = {}) {
  const char* value = std::getenv(variable);
  const auto words = split_words(value == nullptr ? "" : value);
  return words.empty() ? fallback : words;
}

}  // namespace

std::string preprocess(const std::string& path, const std::vector<std::string>& flags) {
  // For a better message than cpp's, and no wait on a FIFO.
  const UniqueFd readable = open_regular_file(path);
  BuildRunner runner(1);
  const std::string output = runner.new_path(".i");
  auto command = words_of_variable("CPP", {"cpp"});
  append_words(command, flags);
  // To `gcc -E`, a .d file is in the D language.
  append_words(command, {"-x", "c", path.starts_with('-') ? "./" + path : path, "-o", output});
  runner.run({{"preprocessing " + path, command, "CPP"}});
  return read_file(output);
}

std::string compile_object(std::string_view source, const std::vector<std::string>& flags) {
  BuildRunner runner(1);
  const std::string output = runner.new_path(".o");
  auto command = words_of_variable("CC", {"cc"});
  append_words(command, flags);
  append_words(command, words_of_variable("CFLAGS"));
  // Notes name the semaphores where link-time optimisation cannot see it. Debug information would
  // record the temporary directory, and make builds differ.
  append_words(command, {"-fPIC", "-fno-lto", "-g0", "-w", "-x", "c", "-c",
                         runner.write("-semaphores.c", source), "-o", output});
  runner.run({{"compiling the semaphores", command, "CC and CFLAGS"}});
  return read_file(output);
}

}  // namespace sdt
