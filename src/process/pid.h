#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace sdt {

// A process, as this process's pid namespace numbers it.
enum class Pid : pid_t {};

constexpr pid_t raw(Pid pid) { return static_cast<pid_t>(pid); }

// The value of -p. Throws a UsageError for a number that no pid can be.
Pid to_pid(std::uint64_t number);

// "/proc/PID/ENTRY".
std::string proc_path(Pid pid, std::string_view entry);

// The same through a thread that still runs: once the main thread has ended, the process's own
// maps, mem, exe and root are empty.
std::string live_proc_path(Pid pid, std::string_view entry);

// Of /proc/PID/status, such as "TracerPid"; empty if it cannot be read. `pid` may be a thread's.
std::string status_field(Pid pid, std::string_view label);

// Of /proc/PID/stat, numbered as in proc(5).
std::optional<std::uint64_t> stat_field(Pid pid, std::size_t number);

// Explains errno `code` from a process's /proc entries: a dead pid, or a missing privilege.
[[nodiscard]] Error process_error(Pid pid, std::string_view action, int code);

}  // namespace sdt
