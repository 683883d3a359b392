#include "docs/shell.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/files.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

std::string installation() {
  if (const char* prefix = std::getenv("SDT_TEST_PREFIX")) return prefix;
  static const Scratch scratch;
  if (!has_file(scratch / "usr"))
    output_of({"cmake", "--install", build_path(""), "--prefix", scratch / "usr"});
  return scratch / "usr";
}

// Nothing of the test's own is kept, so `python3` is the system's.
Command environment(const std::string& prefix, const std::string& home) {
  const std::string multiarch = lines(output_of({"cc", "-print-multiarch"}) + " ").front();
  const auto in_libraries = [&](const char* variable, const char* below) {
    return fmt::format("{0}={1}/lib{3}:{1}/lib/{2}{3}", variable, prefix, multiarch, below);
  };
  return {"env",
          "-i",
          "HOME=" + home,
          "LANG=C.UTF-8",
          "PATH=" + prefix + "/bin:/usr/sbin:/usr/bin:/sbin:/bin",
          "CPATH=" + prefix + "/include",
          "CMAKE_PREFIX_PATH=" + prefix,
          in_libraries("LIBRARY_PATH", ""),
          in_libraries("LD_LIBRARY_PATH", ""),
          in_libraries("PKG_CONFIG_PATH", "/pkgconfig")};
}

// Gives whether there was any process to signal.
bool signal_others_in_session(pid_t leader, int number) {
  bool found = false;
  for (const std::string& name : directory_entries("/proc")) {
    const auto pid = static_cast<pid_t>(std::strtol(name.c_str(), nullptr, 10));
    if (pid > 0 && pid != leader && ::getsid(pid) == leader) found |= ::kill(pid, number) == 0;
  }
  return found;
}

}  // namespace

Shell::Shell(const std::vector<std::string>& copied, bool unprivileged) {
  // sdt-trace itself brings the C and C++ runtimes among the copies.
  const std::string prefix = installation();
  Command command = Command{"setsid",        "unshare",
                            "--mount",       "--net",
                            "--ipc",         source_path("tests/docs/private-system"),
                            own_ / "copies", prefix + "/bin/sdt-trace"} +
                    copied + Command{"--"};
  if (unprivileged)
    command = command + Command{"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"};
  // With job control, a job in the background has a process group, and does not ignore SIGINT.
  bash_.emplace(command + environment(prefix, directory_.path()) + Command{"bash"},
                RunOptions{.directory = directory_.path()});
  bash_->send("set -m\n");
}

Shell::~Shell() {
  if (!bash_) return;
  const pid_t leader = bash_->pid();
  signal_others_in_session(leader, SIGTERM);
  eventually([&] { return !signal_others_in_session(leader, 0); }, 5);
  signal_others_in_session(leader, SIGKILL);
}

Shell::Ran Shell::run(const std::string& command) {
  const std::string script = own_.write(fmt::format("command-{}", ++commands_), command + "\n");
  const std::string output = script + ".out";
  Child& bash = bash_.value();
  bash.send(fmt::format(": >{1}; . {0} </dev/null >>{1} 2>&1; echo $?\n", script, output));
  return {std::stoi(bash.read_line()), output};
}

}  // namespace sdt::test
