#include "source/inprocess/attach/guardian.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "base/files.h"
#include "base/text.h"
#include "source/inprocess/attach/withdrawal.h"

namespace sdt::inprocess {
namespace {

// It holds nothing that anyone waits to see closed, and no signal to the tracer's group reaches it.
[[noreturn]] void guard(int pipe, const std::string& run) {
  ::setsid();
  ::prctl(PR_SET_NAME, "sdt-guardian");
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) ::signal(number, SIG_IGN);
  for (const std::string& name : directory_entries("/proc/self/fd")) {
    const int fd = static_cast<int>(parse_unsigned(name).value_or(pipe));
    if (fd != pipe) ::close(fd);
  }
  char byte = 0;
  if (TEMP_FAILURE_RETRY(::read(pipe, &byte, 1)) == 0) withdraw_everywhere(run);
  ::_exit(0);
}

}  // namespace

Guardian::Guardian(const std::string& run) {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) throw system_error("", "start the guardian", errno);
  const UniqueFd its_end(ends[0]);
  pipe_ = UniqueFd(ends[1]);
  const pid_t pid = ::fork();
  if (pid < 0) throw system_error("", "start the guardian", errno);
  if (pid == 0) guard(its_end.get(), run);
  pid_ = Pid{pid};
}

Guardian::~Guardian() {
  ::kill(raw(pid_), SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(raw(pid_), nullptr, 0));
}

}  // namespace sdt::inprocess
