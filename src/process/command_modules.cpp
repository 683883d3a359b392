#include "process/command_modules.h"

#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/text.h"
#include "process/command.h"

namespace sdt {
namespace {

constexpr int kMaxScriptNesting = 8;
constexpr std::size_t kMaxShebangSize = 256;

// The program that `#!/usr/bin/env ARGUMENTS` runs; empty if they name none.
std::string_view program_after_env(std::string_view arguments) {
  for (const auto word : split(arguments, ' ')) {
    if (!word.empty() && word[0] != '-' && word.find('=') == std::string_view::npos) return word;
  }
  return {};
}

std::string interpreter_of_script(int fd) {
  std::string start(kMaxShebangSize, '\0');
  start.resize(std::max<ssize_t>(::pread(fd, start.data(), start.size(), 0), 0));
  std::replace(start.begin(), start.end(), '\t', ' ');
  std::string_view line = std::string_view(start).substr(0, start.find('\n'));
  if (!consume(line, "#!")) return "/bin/sh";
  line = trim(line);
  const std::string_view interpreter = line.substr(0, line.find(' '));
  if (base_name(interpreter) == "env") {
    const auto program = program_after_env(line.substr(interpreter.size()));
    if (!program.empty()) return find_program(std::string(program));
  }
  return find_program(std::string(interpreter));
}

std::string program_behind_scripts(const std::string& command) {
  std::string path = find_program(command);
  for (int level = 0; level < kMaxScriptNesting; ++level) {
    const UniqueFd fd = open_regular_file(path);
    if (ElfFile::has_magic(fd.get())) return path;
    path = interpreter_of_script(fd.get());
  }
  throw Error({.subject = command,
               .cause = "its #! lines lead from script to script without end",
               .remedy = "name a real program in the #! line"});
}

std::string without_links(const std::string& path) {
  char resolved[PATH_MAX];
  return ::realpath(path.c_str(), resolved) != nullptr ? resolved : path;
}

// What `LOADER --list PROGRAM` prints. It maps the libraries and runs none of their code.
std::string ask_loader(const std::string& loader, const std::string& program) {
  const UniqueFd output(::memfd_create("libraries", MFD_CLOEXEC));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO);
  // $ORIGIN is the directory of the real file, which the loader does not work out in this mode.
  const std::string real_program = without_links(program);
  const char* arguments[] = {loader.c_str(), "--list", real_program.c_str(), nullptr};
  pid_t pid = 0;
  const int code = ::posix_spawn(&pid, loader.c_str(), &actions, nullptr,
                                 const_cast<char**>(arguments), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) throw system_error(program, "run its dynamic loader " + loader, code);

  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
  std::string text = read_file(fd_path(output.get()));
  if (status == 0) return text;
  throw Error({.subject = program,
               .cause = "its dynamic loader cannot load it: " + std::string(trim(text)),
               .remedy = "check it with ldd"});
}

// Lines read "\tNAME => PATH (0xADDRESS)" or "\tPATH (0xADDRESS)".
std::vector<std::string> listed_paths(std::string_view listing) {
  std::vector<std::string> paths;
  for (std::string_view line : split(listing, '\n')) {
    const auto address = line.rfind(" (0x");
    if (!line.starts_with('\t') || address == std::string_view::npos) continue;
    line = line.substr(1, address - 1);
    if (const auto arrow = line.find(" => "); arrow != std::string_view::npos) {
      line.remove_prefix(arrow + 4);
    }
    // The vDSO is listed too, and is no file.
    if (std::string path(line); ::access(path.c_str(), R_OK) == 0) paths.push_back(std::move(path));
  }
  return paths;
}

}  // namespace

std::string loader_path(const ElfFile& file) {
  const Segment* segment = file.find_segment(PT_INTERP);
  if (segment == nullptr) return {};
  const auto text = as_text(file.bytes(segment->offset, segment->file_size));
  return std::string(text.substr(0, text.find('\0')));
}

CommandModules find_command_program(const std::vector<std::string>& words) {
  CommandModules found{.program = program_behind_scripts(words.at(0))};
  found.modules.push_back(open_module(found.program));
  return found;
}

CommandModules find_command_modules(const std::vector<std::string>& words) {
  CommandModules found = find_command_program(words);
  const std::string loader = loader_path(*found.modules[0].file);
  // Any other interpreter might take --list for an argument of the program, and run it.
  if (!base_name(loader).starts_with("ld")) return found;
  if (!runs_on_this_host(found.modules[0].file->machine())) return found;
  for (const auto& path : listed_paths(ask_loader(loader, found.program))) {
    found.modules.push_back({.file = std::make_shared<ElfFile>(path)});
  }
  return found;
}

}  // namespace sdt
