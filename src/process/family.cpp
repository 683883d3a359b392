#include "process/family.h"

#include <unistd.h>

#include <map>

#include "base/files.h"
#include "base/text.h"

namespace sdt {
namespace {

// The process's name cannot forge a line there: the kernel escapes its newlines.
std::optional<Pid> pid_in_status(Pid pid, std::string_view label) {
  const auto status = try_read_file(proc_path(pid, "status"));
  for (std::string_view line : split(status ? *status : std::string_view(), '\n')) {
    if (!consume(line, label)) continue;
    if (const auto number = parse_unsigned(trim(line))) return static_cast<Pid>(*number);
  }
  return {};
}

}  // namespace

std::vector<Pid> all_processes() {
  std::vector<Pid> pids;
  for (const std::string& name : directory_entries("/proc")) {
    if (const auto number = parse_unsigned(name)) pids.push_back(static_cast<Pid>(*number));
  }
  return pids;
}

std::vector<Pid> descendants_of(Pid ancestor) {
  std::multimap<Pid, Pid> children;
  for (const Pid pid : all_processes()) {
    const auto parent = pid_in_status(pid, "PPid:");
    if (parent && raw(pid) != ::getpid() && pid != ancestor) children.emplace(*parent, pid);
  }
  std::vector<Pid> family = {ancestor};
  for (std::size_t next = 0; next < family.size(); ++next) {
    const auto [first, last] = children.equal_range(family[next]);
    for (auto child = first; child != last; ++child) family.push_back(child->second);
  }
  family.erase(family.begin());
  return family;
}

std::optional<Pid> process_of_thread(Pid thread) { return pid_in_status(thread, "Tgid:"); }

}  // namespace sdt
