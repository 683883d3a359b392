#include "process/command.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/memory_bound.h"
#include "base/messages.h"
#include "base/text.h"
#include "base/tooling.h"
#include "process/family.h"

namespace sdt {
namespace {

constexpr int kSecondsToObeySigterm = 10;

// 0, or the errno that an exec of `path` would give.
int why_not_runnable(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return errno;
  if (S_ISDIR(status.st_mode)) return EISDIR;
  if (!S_ISREG(status.st_mode)) return EACCES;
  return ::faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

std::vector<std::string> merged_environment(const CommandOptions& options) {
  std::vector<std::string> additions = options.environment;
  if (options.user) append_words(additions, options.user->environment);
  std::vector<std::string> merged = additions;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('=') + 1);
    const auto replaces = [&](const std::string& addition) {
      return !name.empty() && addition.starts_with(name);
    };
    if (std::none_of(additions.begin(), additions.end(), replaces)) merged.emplace_back(text);
  }
  return merged;
}

// The command must not inherit what we did to signals for our own sake.
void restore_default_signals() {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    if (::sigaction(number, nullptr, &action) != 0) continue;
    if (action.sa_handler != SIG_IGN || number == SIGPIPE) ::signal(number, SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

[[noreturn]] void wait_then_exec(int channel, const char* program, char** arguments,
                                 char** environment, const CommandOptions& options) {
  restore_default_signals();
  lift_memory_bound();
  for (const int fd : options.inherited_fds) ::fcntl(fd, F_SETFD, 0);
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (options.output_fd >= 0) ::dup2(options.output_fd, fd);
  }
  char go = 0;
  if (TEMP_FAILURE_RETRY(::read(channel, &go, 1)) == 1) {
    if (!options.user || become(*options.user)) ::execvpe(program, arguments, environment);
    const int code = errno;
    ::send(channel, &code, sizeof code, MSG_NOSIGNAL);
  }
  ::_exit(127);
}

// One that is stopped must run to obey.
void ask_to_end(const UniqueFd& pidfd) {
  for (const int number : {SIGTERM, SIGCONT}) {
    ::syscall(SYS_pidfd_send_signal, pidfd.get(), number, nullptr, 0);
  }
}

}  // namespace

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (const int code = why_not_runnable(name)) throw system_error(name, "run it", code);
    return name;
  }
  const char* search_path = std::getenv("PATH");
  for (const auto directory : split(search_path != nullptr ? search_path : "/bin:/usr/bin", ':')) {
    std::string path = std::string(directory.empty() ? "." : directory) + "/" + name;
    if (why_not_runnable(path) == 0) return path;
  }
  throw Error({.subject = name,
               .cause = "no such command in PATH",
               .remedy = why_not_runnable(name) == 0 ? "write ./" + name : "check its name"});
}

Command::Command(const std::vector<std::string>& words, const CommandOptions& options)
    : program_(find_program(words.at(0))) {
  const auto environment = merged_environment(options);
  auto environment_vector = argv_of(environment);
  auto argument_vector = argv_of(words);

  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    throw system_error(program_, "start it", errno);
  }
  channel_ = UniqueFd(ends[0]);
  const UniqueFd child_end(ends[1]);
  // Ignored, as a parent may have left it, SIGCHLD would make the kernel discard the exit status.
  struct sigaction on_child {};
  ::sigaction(SIGCHLD, nullptr, &on_child);
  if (on_child.sa_handler == SIG_IGN) ::signal(SIGCHLD, SIG_DFL);

  const pid_t pid = ::fork();
  if (pid < 0) throw system_error(program_, "start it", errno);
  if (pid == 0) {
    channel_.reset();
    wait_then_exec(child_end.get(), program_.c_str(), argument_vector.data(),
                   environment_vector.data(), options);
  }
  pid_ = Pid{pid};
  pidfd_ = open_pidfd(pid_);
  if (!pidfd_) {
    const int code = errno;
    finish();
    throw system_error(program_, "watch it with pidfd_open", code, "use Linux 5.3 or later");
  }
}

Command::~Command() { finish(); }

void Command::release() {
  const char go = 1;
  int code = 0;
  ::send(channel_.get(), &go, 1, MSG_NOSIGNAL);
  const auto size = TEMP_FAILURE_RETRY(::read(channel_.get(), &code, sizeof code));
  channel_.reset();
  if (size != sizeof code) return;
  throw system_error(program_, "run it", code,
                     code == ENOENT ? "its interpreter or dynamic loader is missing" : "");
}

bool Command::has_ended() const { return is_reaped_ || ends_within(pidfd_.get(), 0); }

// The command comes first, since a server ends its workers in an order of its own. A shell ends
// none of its children.
void Command::terminate() const {
  std::vector<UniqueFd> descendants;
  for (const Pid pid : descendants_of(pid_)) descendants.push_back(open_pidfd(pid));
  ask_to_end(pidfd_);
  if (!ends_within(pidfd_.get(), kSecondsToObeySigterm * 1000)) {
    ::kill(raw(pid_), SIGKILL);
    warn(fmt::format("{} was killed: it had not ended {} seconds after SIGTERM", program_,
                     kSecondsToObeySigterm));
  }
  for (const UniqueFd& descendant : descendants) ask_to_end(descendant);
}

std::optional<int> Command::finish() {
  if (is_reaped_) return exit_status_;
  const bool was_released = !channel_;
  const bool ended_by_itself = was_released && has_ended();
  if (!was_released) {
    ::kill(raw(pid_), SIGKILL);
  } else if (!ended_by_itself) {
    terminate();
  }
  int status = 0;
  const bool has_status = TEMP_FAILURE_RETRY(::waitpid(raw(pid_), &status, 0)) > 0;
  is_reaped_ = true;
  if (ended_by_itself && has_status) {
    exit_status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (WIFSIGNALED(status)) fatal_signal_ = WTERMSIG(status);
  }
  return exit_status_;
}

UniqueFd open_pidfd(Pid pid) {
  return UniqueFd(static_cast<int>(::syscall(SYS_pidfd_open, raw(pid), 0)));
}

bool ends_within(int pidfd, int milliseconds) {
  pollfd watch{.fd = pidfd, .events = POLLIN};
  return TEMP_FAILURE_RETRY(::poll(&watch, 1, milliseconds)) > 0;
}

}  // namespace sdt
