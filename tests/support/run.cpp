#include "support/run.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace sdt::test {
namespace {

constexpr int kDeadlineSeconds = 400;

// A file rather than a pipe, so that a talkative child never waits for the test.
UniqueFd capture_file() {
  UniqueFd fd(::memfd_create("output", MFD_CLOEXEC));
  ::fcntl(fd.get(), F_SETFL, O_APPEND);
  return fd;
}

bool become_nobody() {
  constexpr uid_t kNobody = 65534;
  return ::geteuid() != 0 ||
         (::setgroups(0, nullptr) == 0 && ::setgid(kNobody) == 0 && ::setuid(kNobody) == 0);
}

[[noreturn]] void exec_command(Command command, RunOptions options) {
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGINT, SIG_DFL);
  for (auto& setting : options.env) ::putenv(setting.data());
  std::vector<char*> argv;
  for (auto& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  if ((options.directory.empty() || ::chdir(options.directory.c_str()) == 0) &&
      (!options.unprivileged || become_nobody())) {
    ::execvp(argv[0], argv.data());
  }
  std::perror(argv[0]);
  ::_exit(127);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Result& result) {
  constexpr std::size_t kShown = 4000;
  return stream << "status " << result.status << "\n--- stdout\n"
                << result.out.substr(0, kShown) << "--- stderr\n"
                << result.err.substr(0, kShown);
}

Child::Child(const Command& command, const RunOptions& options)
    : name_(join(command, " ")), out_(capture_file()), err_(capture_file()) {
  std::signal(SIGPIPE, SIG_IGN);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error(name_, "make a pipe", errno);
  const UniqueFd child_input(ends[0]);
  input_ = UniqueFd(ends[1]);
  pid_ = ::fork();
  if (pid_ < 0) throw system_error(name_, "fork", errno);
  if (pid_ > 0) return;
  ::dup2(child_input.get(), STDIN_FILENO);
  ::dup2(out_.get(), STDOUT_FILENO);
  ::dup2(err_.get(), STDERR_FILENO);
  exec_command(command, options);
}

Child::~Child() {
  if (has_ended()) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

std::string Child::out() const { return read_file(fd_path(out_.get())); }
std::string Child::err() const { return read_file(fd_path(err_.get())); }

bool Child::has_ended() {
  int status = 0;
  if (status_ < 0 && ::waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_ >= 0;
}

void Child::await(const std::function<bool()>& condition, const std::string& what) {
  eventually([&] { return has_ended() || condition(); }, kDeadlineSeconds);
  if (condition()) return;
  throw std::runtime_error(name_ + ": waited in vain for " + what + "\n" + out() + err());
}

void Child::await_out(std::string_view text) {
  await([&] { return out().find(text) != std::string::npos; }, std::string(text));
}

void Child::await_err(std::string_view text) {
  await([&] { return err().find(text) != std::string::npos; }, std::string(text));
}

std::string Child::read_line() {
  await([&] { return out().find('\n', lines_end_) != std::string::npos; }, "a line");
  const std::string rest = out().substr(lines_end_);
  lines_end_ += rest.find('\n') + 1;
  return rest.substr(0, rest.find('\n'));
}

void Child::send(std::string_view input) {
  if (!write_all(input_.get(), input)) throw system_error(name_, "write to it", errno);
}

void Child::signal(int number) {
  if (!has_ended()) ::kill(pid_, number);
}

Result Child::finish() {
  input_.reset();
  await([&] { return has_ended(); }, "its end");
  return {.status = status_, .out = out(), .err = err()};
}

Result run(const Command& command, const RunOptions& options) {
  return Child(command, options).finish();
}

std::string output_of(const Command& command, const RunOptions& options) {
  Result result = run(command, options);
  if (result.status == 0) return std::move(result.out);
  throw std::runtime_error(join(command, " ") + ": status " + std::to_string(result.status) + "\n" +
                           result.out + result.err);
}

bool eventually(const std::function<bool()>& condition, int seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  for (useconds_t pause = 500; !condition(); pause = std::min<useconds_t>(pause * 2, 20'000)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    ::usleep(pause);
  }
  return true;
}

Command operator+(Command left, const Command& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

std::vector<std::string> lines(std::string_view text) {
  std::vector<std::string> found;
  for (const auto line : split(text, '\n')) {
    if (!line.empty()) found.emplace_back(line);
  }
  return found;
}

}  // namespace sdt::test
