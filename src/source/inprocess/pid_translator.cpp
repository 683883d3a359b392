#include "source/inprocess/pid_translator.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/messages.h"
#include "base/text.h"

namespace sdt::inprocess {
namespace {

constexpr std::size_t kMostKnownProcesses = 65536;

std::uint64_t pid_namespace_of(const std::string& directory) {
  struct stat status {};
  return ::stat((directory + "/ns/pid").c_str(), &status) == 0 ? status.st_ino : 0;
}

// The last number of the line "NSpid:\t812\t1"; 0 for a thread that has gone.
std::uint32_t innermost_id(const std::string& directory) {
  const std::string status = try_read_file(directory + "/status").value_or("");
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with("NSpid:")) return parse_unsigned(split(line, '\t').back()).value_or(0);
  }
  return 0;
}

}  // namespace

std::uint64_t own_pid_namespace() { return pid_namespace_of("/proc/self"); }

PidTranslator::PidTranslator() : our_namespace_(own_pid_namespace()) {}

void PidTranslator::remember(Pid pid) {
  const std::string directory = proc_path(pid, "");
  const std::uint64_t space = pid_namespace_of(directory);
  if (space == our_namespace_ || space == 0) return;
  if (known_.size() == kMostKnownProcesses) known_.clear();
  known_[{space, innermost_id(directory)}] = pid;
}

bool PidTranslator::find_thread(Pid pid, RingOwner& owner) const {
  std::uint32_t tid = owner.tid == owner.pid ? raw(pid) : 0;
  const std::string tasks = proc_path(pid, "task/");
  for (const std::string& name : tid == 0 ? directory_entries(tasks) : std::vector<std::string>{}) {
    if (innermost_id(tasks + name) == owner.tid) tid = parse_unsigned(name).value_or(0);
  }
  if (tid == 0) return false;
  owner.pid = raw(pid);
  owner.tid = tid;
  return true;
}

RingOwner PidTranslator::translate(RingOwner owner) {
  if (owner.pid_namespace == our_namespace_ || owner.pid_namespace == 0) return owner;
  const InnerPid inner{owner.pid_namespace, owner.pid};
  if (!known_.contains(inner)) {
    for (const std::string& name : directory_entries("/proc")) {
      if (const auto number = parse_unsigned(name)) remember(Pid{static_cast<pid_t>(*number)});
    }
  }
  const auto found = known_.find(inner);
  if ((found == known_.end() || !find_thread(found->second, owner)) &&
      !std::exchange(has_warned_, true)) {
    warn(
        "a thread in another pid namespace ended before its hits were read; such threads are "
        "shown with that namespace's pid and tid");
  }
  return owner;
}

}  // namespace sdt::inprocess
