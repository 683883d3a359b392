#include "base/build_runner.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <tuple>

#include "base/files.h"

namespace sdt {
namespace {

std::string make_work_directory() {
  const char* parent = std::getenv("TMPDIR");
  auto path = std::string(parent != nullptr && *parent != '\0' ? parent : "/tmp") + "/sdt-XXXXXX";
  if (::mkdtemp(path.data()) != nullptr) return path;
  throw system_error(path, "create a directory", errno, "set TMPDIR to a writable one");
}

Error step_failure(const BuildStep& step, int start_error, int status) {
  const std::string& program = step.command.front();
  if (start_error != 0) {
    return system_error(program, "run it", start_error,
                        fmt::format("install it, or check {}", step.settings));
  }
  if (WIFSIGNALED(status)) {
    return Error(
        {.subject = program,
         .cause = fmt::format("was killed by signal {} while {}", WTERMSIG(status), step.purpose),
         .remedy = "check that it has enough memory"});
  }
  return Error(
      {.cause = fmt::format("{} failed", step.purpose),
       .remedy = fmt::format("see the messages of {}, and check {}", program, step.settings)});
}

}  // namespace

struct BuildRunner::Running {
  std::size_t index = 0;
  std::string output_path;
  std::string messages_path;
  pid_t pid = 0;
  int start_error = 0;
  int status = 0;
};

BuildRunner::BuildRunner(unsigned jobs)
    : jobs_(jobs), directory_(make_work_directory()), progress_(std::make_unique<Progress>()) {
  std::signal(SIGCHLD, SIG_DFL);
  sigemptyset(&held_);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&held_, number);
  }
  ::sigprocmask(SIG_BLOCK, &held_, &former_mask_);
}

BuildRunner::~BuildRunner() {
  progress_.reset();
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
  if (ending_signal_ != 0) std::raise(ending_signal_);
  ::sigprocmask(SIG_SETMASK, &former_mask_, nullptr);
}

std::string BuildRunner::new_path(std::string_view ending) {
  return fmt::format("{}/{}{}", directory_, paths_made_++, ending);
}

std::string BuildRunner::write(std::string_view ending, std::string_view content) {
  std::string path = new_path(ending);
  const UniqueFd fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!fd || !write_all(fd.get(), content)) throw system_error(path, "write it", errno);
  return path;
}

BuildRunner::Running BuildRunner::start(const BuildStep& step, std::size_t index) {
  Running running{index, new_path(".out"), new_path(".err")};
  const auto argv = argv_of(step.command);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  const int mode = O_WRONLY | O_CREAT;
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, running.output_path.c_str(), mode, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, running.messages_path.c_str(), mode,
                                   0600);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &former_mask_);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  running.start_error =
      ::posix_spawnp(&running.pid, argv.front(), &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return running;
}

BuildRunner::Running BuildRunner::await_one(std::vector<Running>& running) {
  for (;;) {
    for (auto step = running.begin(); step != running.end(); ++step) {
      if (step->start_error == 0 && ::waitpid(step->pid, &step->status, WNOHANG) == 0) continue;
      Running ended = std::move(*step);
      running.erase(step);
      return ended;
    }
    const int number = ::sigwaitinfo(&held_, nullptr);
    if (number <= 0 || number == SIGCHLD) continue;
    ending_signal_ = number;
    for (const Running& step : running) ::kill(step.pid, number);
  }
}

void BuildRunner::pass_on(const std::string& messages) {
  if (messages.empty() || !messages_shown_.insert(messages).second) return;
  progress_ = std::make_unique<Progress>();  // clears the line
  std::ignore = write_all(STDERR_FILENO, messages);
}

std::vector<std::string> BuildRunner::run(const std::vector<BuildStep>& steps) {
  std::vector<std::string> outputs(steps.size());
  std::vector<Running> running;
  std::optional<Error> failure;
  for (std::size_t started = 0;;) {
    for (; !failure && started < steps.size() && running.size() < jobs_; ++started) {
      progress_->show(fmt::format("[{}/{}] {}", started + 1, steps.size(), steps[started].purpose));
      running.push_back(start(steps[started], started));
    }
    if (running.empty()) break;
    const Running ended = await_one(running);
    outputs[ended.index] = try_read_file(ended.output_path).value_or("");
    pass_on(try_read_file(ended.messages_path).value_or(""));
    if (!failure && (ended.start_error != 0 || ended.status != 0 || ending_signal_ != 0)) {
      failure = step_failure(steps[ended.index], ended.start_error, ended.status);
    }
  }
  if (failure) throw Error(failure->diagnosis());
  return outputs;
}

}  // namespace sdt
