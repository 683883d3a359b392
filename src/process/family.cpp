#include "process/family.h"

#include <unistd.h>

#include <map>

#include "base/files.h"
#include "base/text.h"

namespace sdt {
namespace {

std::optional<Pid> pid_in_status(Pid pid, std::string_view label) {
  const auto number = parse_unsigned(status_field(pid, label));
  return number ? std::optional(static_cast<Pid>(*number)) : std::nullopt;
}

std::vector<Pid> pids_in(const std::string& directory) {
  std::vector<Pid> pids;
  for (const std::string& name : directory_entries(directory)) {
    if (const auto number = parse_unsigned(name)) pids.push_back(static_cast<Pid>(*number));
  }
  return pids;
}

}  // namespace

std::vector<Pid> all_processes() { return pids_in("/proc"); }

std::vector<Pid> threads_of(Pid process) { return pids_in(proc_path(process, "task")); }

Pid parent_of(Pid process) { return pid_in_status(process, "PPid").value_or(Pid{}); }

std::vector<Pid> descendants_of(Pid ancestor) {
  std::multimap<Pid, Pid> children;
  for (const Pid pid : all_processes()) {
    const auto parent = pid_in_status(pid, "PPid");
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

std::optional<Pid> process_of_thread(Pid thread) { return pid_in_status(thread, "Tgid"); }

}  // namespace sdt
