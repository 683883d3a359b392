#include "source/inprocess/preload.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <cerrno>
#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "process/command_modules.h"
#include "source/inprocess/attach/refusals.h"

namespace sdt::inprocess {
namespace {

// The loader would only print a line of its own, and run the command untraced.
void require_readable_by(const User& user, const std::string& path) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(become(user) && ::access(path.c_str(), R_OK) != 0 ? 1 : 0);
  int status = 0;
  if (child < 0 || TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) < 0 || status == 0) return;
  throw Error({.subject = real_path(path),
               .cause = "the user of --user cannot load the in-process engine's agent from there",
               .remedy = "install sdt where everyone can read it, on a path without spaces, `:` or "
                         "`$`, or use --engine kernel"});
}

std::string privilege_obstacle(const ElfFile& program, bool runs_as_root) {
  struct stat status {};
  ::fstat(program.fd(), &status);
  const bool is_setgid = (status.st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
  if ((status.st_mode & S_ISUID) != 0 || is_setgid) {
    return fmt::format("it is a {} program, so its loader ignores the agent",
                       (status.st_mode & S_ISUID) != 0 ? "setuid" : "setgid");
  }
  if (!runs_as_root && ::fgetxattr(program.fd(), "security.capability", nullptr, 0) > 0) {
    return "it has file capabilities, so its loader ignores the agent";
  }
  return {};
}

}  // namespace

bool needs_injection(const ElfFile& program) {
  const std::string loader = loader_path(program);
  return loader.empty() ? !base_name(real_path(program.path())).starts_with("ld-linux")
                        : base_name(loader).starts_with("ld-musl");
}

std::string preload_obstacle(const ElfFile& program, bool runs_as_root) {
  if (!is_for_the_agent(program)) return foreign_program();
  if (!needs_injection(program)) return privilege_obstacle(program, runs_as_root);
  return loader_path(program).empty() ? "it is a static program, so no agent can be preloaded"
                                      : "it uses musl, so no agent can be preloaded";
}

void require_enterable(const ElfFile& program, const std::optional<User>& user) {
  const bool runs_as_root = (user ? user->uid : ::getuid()) == 0;
  if (needs_injection(program)) require_injectable(program);
  const std::string obstacle = needs_injection(program) ? privilege_obstacle(program, runs_as_root)
                                                        : preload_obstacle(program, runs_as_root);
  if (obstacle.empty()) return;
  throw Error({.subject = program.path(),
               .cause = "cannot be traced in process: " + obstacle,
               .remedy = "run as root, with --engine kernel"});
}

AgentLibrary::AgentLibrary(const std::optional<User>& user) {
  const std::string self = real_path("/proc/self/exe");
  const std::string directory = self.substr(0, self.rfind('/') + 1);
  const std::string installed = directory + SDT_AGENT_FROM_BINDIR "/libsdt-agent.so";
  for (const std::string& path : {installed, directory + "../lib/libsdt-agent.so"}) {
    file_ = UniqueFd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file_) continue;
    path_ = real_path(path);
    // LD_PRELOAD has no way to quote these.
    if (path_.find_first_of(" :$") != std::string::npos) {
      path_ = fmt::format("/proc/{}/fd/{}", ::getpid(), file_.get());
    }
    if (user) require_readable_by(*user, path_);
    return;
  }
  throw Error({.subject = installed,
               .cause = "the in-process engine's agent is missing or unreadable",
               .remedy = "install sdt again; to move it, move its bin and lib together"});
}

std::string AgentLibrary::variable() const {
  const char* others = std::getenv("LD_PRELOAD");
  return "LD_PRELOAD=" + (others && *others ? others + (":" + path_) : path_);
}

}  // namespace sdt::inprocess
