#include "source/inprocess/attach/refusals.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <set>
#include <thread>

#include "arch/processor.h"
#include "base/text.h"
#include "process/family.h"

namespace sdt::inprocess {
namespace {

constexpr const char* kUseTheKernel = "run as root, with --engine kernel";

[[noreturn]] void refuse(Pid pid, std::string cause, std::string remedy) {
  throw Error({fmt::format("pid {}", raw(pid)), std::move(cause), std::move(remedy)});
}

std::uint64_t number_in_status(Pid pid, std::string_view label) {
  const std::string text = status_field(pid, label);
  return parse_unsigned(text.substr(0, text.find('\t'))).value_or(0);
}

// Before Linux 5.9, any number of filters counts as one.
std::uint64_t filters_of_thread(Pid tid) {
  return number_in_status(tid, "Seccomp") == 0
             ? 0
             : std::max<std::uint64_t>(1, number_in_status(tid, "Seccomp_filters"));
}

// The kernel asks the same of whoever opens its memory as of whoever stops it.
void require_permission(Pid pid) {
  const UniqueFd memory(::open(live_proc_path(pid, "mem").c_str(), O_RDWR | O_CLOEXEC));
  const int code = errno;
  if (memory) return;
  if (code != EACCES && code != EPERM) throw process_error(pid, "open its memory", code);
  const Pid self{::getpid()};
  if (status_field(pid, "Uid") != status_field(self, "Uid") ||
      status_field(pid, "Gid") != status_field(self, "Gid"))
    refuse(pid, "it belongs to another user or group", "run sdt-trace as that user, or as root");
  struct stat status {};
  if (::stat(proc_path(pid, "mem").c_str(), &status) == 0 && status.st_uid != ::geteuid()) {
    refuse(pid, "it is not dumpable, as after a change of user or prctl(PR_SET_DUMPABLE, 0)",
           "run as root, or have it call prctl(PR_SET_DUMPABLE, 1)");
  }
  const std::string scope(trim(try_read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0")));
  if (scope == "0") throw process_error(pid, "open its memory", code);
  refuse(pid,
         fmt::format("Yama forbids attaching to it, since kernel.yama.ptrace_scope is {}", scope),
         scope == "1"
             ? "start it under sdt-trace, have it call prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY), "
               "run `sysctl kernel.yama.ptrace_scope=0`, or run as root"
             : "start it under sdt-trace, or run as root with --engine kernel");
}

// Another sdt-trace holds it only for a moment.
void require_untraced(Pid pid) {
  for (int look = 0; number_in_status(pid, "TracerPid") != 0; ++look) {
    const Pid tracer{static_cast<pid_t>(number_in_status(pid, "TracerPid"))};
    if (look >= 100 && tracer != Pid{}) {
      refuse(pid,
             fmt::format("{} (pid {}) traces it already", printable(status_field(tracer, "Name")),
                         raw(tracer)),
             "end that, or run as root with --engine kernel");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

// A filter cannot be read. But ours can be tried, and one that both have from the same ancestor, or
// from their container, is ours.
void require_known_filters(Pid pid) {
  const std::uint64_t count = count_filters(pid);
  if (count == 0) return;
  std::set<Pid> ours{Pid{1}};
  for (Pid each{::getpid()}; each != Pid{} && ours.insert(each).second;) each = parent_of(each);
  Pid common = pid;
  while (common != Pid{} && !ours.contains(common)) common = parent_of(common);
  if (count == count_filters(Pid{::getpid()}) && count == count_filters(std::max(common, Pid{1})))
    return;
  refuse(
      pid, "it has a seccomp filter, which might kill it for the agent's system calls",
      "start it under sdt-trace, which then sees the filter, or run as root with --engine kernel");
}

}  // namespace

std::uint64_t count_filters(Pid pid) {
  std::uint64_t most = 0;
  for (const Pid tid : threads_of(pid)) most = std::max(most, filters_of_thread(tid));
  return most;
}

void require_attachable(Pid pid) {
  if (const auto process = process_of_thread(pid); process && process != pid)
    refuse(pid, "that is a thread", fmt::format("give its process, -p {}", raw(*process)));
  if (pid == Pid{::getpid()}) refuse(pid, "that is sdt-trace itself", "name the program's pid");
  require_permission(pid);
  require_untraced(pid);
  require_known_filters(pid);
  if (file_id_at(live_proc_path(pid, "ns/net")) != file_id_at("/proc/self/ns/net")) {
    refuse(pid, "it is in another network namespace, where its agent cannot reach sdt-trace",
           fmt::format("run sdt-trace under `nsenter --net --target {}`, or use --engine kernel",
                       raw(pid)));
  }
}

bool is_for_the_agent(const ElfFile& program) {
  return find_processor(program.machine()) == &host_processor();
}

std::string foreign_program() {
  return fmt::format("it is not a 64-bit {} program", host_processor().name);
}

void require_injectable(const ElfFile& program) {
  if (!is_for_the_agent(program))
    throw Error(
        {program.path(), "cannot be traced in process: " + foreign_program(), kUseTheKernel});
  if (program.find_section(".note.go.buildid") != nullptr ||
      program.find_section(".gopclntab") != nullptr)
    throw Error({program.path(), "cannot be traced in process: Go's stacks have no room for a stub",
                 kUseTheKernel});
}

void refuse_second_tracer(Pid pid) {
  refuse(pid, "another sdt-trace has its agent in it",
         "end that one, or ask both questions in one run with --and");
}

}  // namespace sdt::inprocess
