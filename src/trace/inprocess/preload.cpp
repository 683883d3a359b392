#include "trace/inprocess/preload.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "process/command_modules.h"

namespace sdt::inprocess {

std::string preload_obstacle(const ElfFile& program) {
  if (program.machine().arch != Arch::x86_64 || program.machine().word_size != 8) {
    return "it is not a 64-bit x86-64 program";
  }
  const std::string loader = loader_path(program);
  if (loader.empty() && !base_name(real_path(program.path())).starts_with("ld-linux")) {
    return "it is a static program, so no agent can be preloaded";
  }
  if (base_name(loader).starts_with("ld-musl")) return "it uses musl, and the agent needs glibc";
  struct stat status {};
  ::fstat(program.fd(), &status);
  const bool is_setgid = (status.st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP);
  if ((status.st_mode & S_ISUID) != 0 || is_setgid) {
    return fmt::format("it is a {} program, so its loader ignores the agent",
                       (status.st_mode & S_ISUID) != 0 ? "setuid" : "setgid");
  }
  if (::getuid() != 0 && ::fgetxattr(program.fd(), "security.capability", nullptr, 0) > 0) {
    return "it has file capabilities, so its loader ignores the agent";
  }
  return {};
}

void require_preloadable(const ElfFile& program) {
  const std::string obstacle = preload_obstacle(program);
  if (obstacle.empty()) return;
  throw Error({.subject = program.path(),
               .cause = "cannot be traced in process: " + obstacle,
               .remedy = "run as root, with --engine kernel"});
}

AgentLibrary::AgentLibrary() {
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
