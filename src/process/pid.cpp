#include "process/pid.h"

#include <fmt/format.h>

#include <cerrno>
#include <limits>

#include "base/files.h"
#include "base/own_proc.h"
#include "base/text.h"

namespace sdt {

Pid to_pid(std::uint64_t number) {
  if (number > 0 && number <= std::numeric_limits<pid_t>::max()) return static_cast<Pid>(number);
  throw UsageError({.subject = "-p",
                    .cause = fmt::format("{} cannot be a process id", number),
                    .remedy = "find the process with pgrep or ps"});
}

std::string proc_path(Pid pid, std::string_view entry) {
  require_own_pids();
  return fmt::format("/proc/{}/{}", raw(pid), entry);
}

std::string live_proc_path(Pid pid, std::string_view entry) {
  const auto has_ended = [](Pid thread) {
    return ::access(proc_path(thread, "root").c_str(), F_OK) != 0 && errno == ENOENT;
  };
  if (has_ended(pid)) {
    for (const std::string& name : directory_entries(proc_path(pid, "task"))) {
      const auto thread = static_cast<Pid>(parse_unsigned(name).value_or(0));
      if (!has_ended(thread)) return proc_path(thread, entry);
    }
  }
  return proc_path(pid, entry);
}

// The process's name cannot forge a line there: the kernel escapes its newlines.
std::string status_field(Pid pid, std::string_view label) {
  const std::string status = try_read_file(proc_path(pid, "status")).value_or("");
  for (std::string_view line : split(status, '\n')) {
    if (consume(line, label) && consume(line, ":")) return std::string(trim(line));
  }
  return {};
}

Error process_error(Pid pid, std::string_view action, int code) {
  const std::string subject = fmt::format("pid {}", raw(pid));
  if (code == ENOENT || code == ESRCH) {
    return Error({subject, "no such process is running", "find its pid with pgrep or ps"});
  }
  const bool is_denied = code == EACCES || code == EPERM;
  return system_error(subject, action, code,
                      is_denied ? "run as root or with CAP_SYS_PTRACE, or as the process's own "
                                  "user where kernel.yama.ptrace_scope allows"
                                : "");
}

std::optional<std::uint64_t> stat_field(Pid pid, std::size_t number) {
  constexpr std::size_t kFirstAfterName = 3;
  const std::string stat = try_read_file(proc_path(pid, "stat")).value_or(")");
  const auto fields = split(trim(std::string_view(stat).substr(stat.rfind(')') + 1)), ' ');
  return number - kFirstAfterName < fields.size() ? parse_unsigned(fields[number - kFirstAfterName])
                                                  : std::nullopt;
}

}  // namespace sdt
