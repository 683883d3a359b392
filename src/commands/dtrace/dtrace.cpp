#include "commands/dtrace/dtrace.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "base/destination.h"
#include "base/error.h"
#include "base/files.h"
#include "base/messages.h"
#include "base/own_proc.h"
#include "dtrace/generate.h"
#include "dtrace/toolchain.h"

namespace sdt {
namespace {

namespace fs = std::filesystem;

// The first of `directories`, relative to this command, that holds `file`; or nothing.
std::string directory_beside_command(std::initializer_list<const char*> directories,
                                     const char* file) {
  require_proc();
  std::error_code error;
  const auto bin = fs::read_symlink("/proc/self/exe", error).parent_path();
  for (const char* directory : directories) {
    if (fs::exists(bin / directory / file, error)) return fs::canonical(bin / directory);
  }
  return {};
}

std::string headers_directory() {
  return directory_beside_command({SDT_BIN_TO_HEADERS, "../include"}, "sdt/detail/generated.h");
}

std::string shell_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

void print_environment() {
  const auto headers = headers_directory();
  const auto alias = directory_beside_command({SDT_BIN_TO_ALIAS, "../libexec/sdt"}, "dtrace");
  if (headers.empty() || alias.empty()) {
    throw Error({.cause = "cannot find sdt's headers and its `dtrace` link beside this command",
                 .remedy = "run it from a whole installation, or from the build tree"});
  }
  if ((headers + alias).find(':') != std::string::npos) {
    throw Error({.subject = alias,
                 .cause = "a directory with a colon in its name cannot go in PATH or CPATH",
                 .remedy = "install sdt elsewhere"});
  }
  const auto text = fmt::format(
      "export DTRACE={}\nexport PATH={}:\"$PATH\"\nexport CPATH={}\"${{CPATH:+:$CPATH}}\"\n",
      shell_quoted(alias + "/dtrace"), shell_quoted(alias), shell_quoted(headers + "/sdt/compat"));
  if (!write_all(STDOUT_FILENO, text)) throw system_error("standard output", "write", errno);
}

std::vector<std::string> preprocessor_flags(const DtraceOptions& options) {
  std::vector<std::string> flags;
  flags.reserve(options.include_directories.size() + options.definitions.size() +
                options.undefinitions.size());
  for (const auto& directory : options.include_directories) flags.push_back("-I" + directory);
  for (const auto& definition : options.definitions) flags.push_back("-D" + definition);
  for (const auto& name : options.undefinitions) flags.push_back("-U" + name);
  return flags;
}

std::vector<ProviderDeclaration> read_providers(const DtraceOptions& options) {
  std::vector<ProviderDeclaration> providers;
  for (const auto& path : options.sources) {
    const auto text =
        options.use_cpp ? preprocess(path, preprocessor_flags(options)) : read_provider_text(path);
    // No error, as with SystemTap: CPython's configure tries a script, and QEMU has empty files.
    const auto content = provider_content(text, path);
    if (content == ProviderContent::other) warn(path + ": it declares no provider");
    if (content != ProviderContent::probes) continue;
    const auto file = parse_provider_file(text, path);
    providers.insert(providers.end(), file.providers.begin(), file.providers.end());
  }
  return providers;
}

std::string output_path(const DtraceOptions& options) {
  auto path = options.output.value_or(fs::path(options.sources.front()).stem().string() +
                                      (options.header ? ".h" : ".o"));
  for (const auto& source : options.sources) {
    std::error_code missing;
    if (!fs::equivalent(source, path, missing)) continue;
    throw UsageError({.subject = path,
                      .cause = "the output would overwrite the provider file",
                      .remedy = "name another with -o"});
  }
  return path;
}

// A configure script may try us out with -o /dev/null.
void write_output(const std::string& path, std::string_view content) {
  const Destination destination(path);
  const mode_t mode = destination.status() ? destination.status()->st_mode : 0;
  if (!S_ISCHR(mode) && !S_ISFIFO(mode)) return destination.replace(content);
  // Without a reader a FIFO then fails, where it would block.
  const UniqueFd fd = destination.open(O_NONBLOCK);
  if (::fcntl(fd.get(), F_SETFL, 0) != 0 || !write_all(fd.get(), content)) {
    throw system_error(path, "write it", errno);
  }
}

}  // namespace

std::vector<const char*> without_ignored_flags(int argc, const char* const* argv) {
  constexpr std::array<std::string_view, 7> kIgnored = {
      "-32", "-64", "-fpic", "-fPIC", "-k", "--no-pyparsing", "--types"};
  std::vector<const char*> kept;
  for (int i = 0; i < argc; ++i) {
    const std::string_view word = argv[i];
    if (word == "-x") ++i;  // with its value
    if (word.starts_with("-x") || std::ranges::find(kIgnored, word) != kIgnored.end()) continue;
    kept.push_back(argv[i]);
  }
  return kept;
}

void run_dtrace(const DtraceOptions& options) {
  if (int{options.header} + int{options.object} + int{options.environment} != 1) {
    throw UsageError({.cause = "give one of -h (a header), -G (an object file) and --env",
                      .remedy = "see `sdt-dtrace --help`"});
  }
  if (options.environment) return print_environment();
  if (options.sources.empty()) {
    throw UsageError({.cause = "no provider file", .remedy = "name it with -s FILE.d"});
  }
  const auto path = output_path(options);
  const auto providers = read_providers(options);
  write_output(path, options.header ? generate_header(providers, headers_directory())
                                    : compile_object(generate_semaphores(providers),
                                                     preprocessor_flags(options)));
}

}  // namespace sdt
