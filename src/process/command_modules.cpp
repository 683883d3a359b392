#include "process/command_modules.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "elf/symbols.h"
#include "process/command.h"

namespace sdt {
namespace {

constexpr int kMaxScriptNesting = 8;
constexpr std::size_t kMaxShebangSize = 256;
constexpr int kMillisecondsToList = 60000;
constexpr std::size_t kMaxListingSize = 256 << 10;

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

// What `LOADER --list PROGRAM` prints. It maps the libraries and runs none of their code; but the
// program chooses its loader, so that gets no more rights than the program will have.
std::string ask_loader(const std::string& loader, const std::string& program,
                       const std::optional<User>& user) {
  if (::access(loader.c_str(), X_OK) != 0) {
    throw system_error(program, "run its dynamic loader " + loader, errno);
  }
  const UniqueFd output(::memfd_create("libraries", MFD_CLOEXEC));
  // $ORIGIN is the directory of the real file, which the loader does not work out in this mode.
  Command lister({loader.starts_with('/') ? loader : "./" + loader, "--list", real_path(program)},
                 {.user = user, .output_fd = output.get()});
  lister.release();
  const bool has_listed = ends_within(lister.end_fd(), kMillisecondsToList);
  std::string text(kMaxListingSize, '\0');
  text.resize(std::max<ssize_t>(::pread(output.get(), text.data(), text.size(), 0), 0));
  if (lister.finish() == 0) return text;
  throw Error({.subject = program,
               .cause = has_listed ? "its dynamic loader cannot load it: " + std::string(trim(text))
                                   : "its dynamic loader does not answer",
               .remedy = "check it with ldd"});
}

// Any interpreter but glibc's and musl's might take --list for an argument of the program, and run
// it. Those two have a hook for debuggers, by which they are known under an unusual name.
bool can_list(const std::string& loader) {
  if (loader.empty()) return false;
  if (base_name(loader).starts_with("ld")) return true;
  try {
    return !ElfFile(loader).symbols().named("_dl_debug_state").empty();
  } catch (const Error&) {
    return false;  // the exec will say what is wrong with it
  }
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

CommandModules find_command_modules(const std::vector<std::string>& words,
                                    const std::optional<User>& user) {
  CommandModules found = find_command_program(words);
  const std::string loader = loader_path(*found.modules[0].file);
  if (!runs_on_this_host(found.modules[0].file->machine()) || !can_list(loader)) return found;
  for (const auto& path : listed_paths(ask_loader(loader, found.program, user))) {
    found.modules.push_back({.file = std::make_shared<ElfFile>(path)});
  }
  return found;
}

}  // namespace sdt
