#include "trace/inprocess/stray_finder.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/files.h"
#include "base/text.h"
#include "process/family.h"
#include "process/mappings.h"
#include "trace/inprocess/agent/protocol.h"
#include "trace/inprocess/preload.h"

namespace sdt::inprocess {
namespace {

constexpr std::chrono::milliseconds kShortestPause{50};
constexpr int kPausePerLookTime = 50;  // so that looking takes 2% of a CPU at most

std::chrono::nanoseconds own_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

std::string proc_text(Pid pid, std::string_view entry) {
  return try_read_file(proc_path(pid, entry)).value_or("");
}

// Whether any of its user or group ids is not ours. Anyone may read these.
bool has_other_ids(Pid pid) {
  const auto ids_of = [](Pid whose) {
    const std::string status = proc_text(whose, "status");
    std::string ids;
    for (const std::string_view line : split(status, '\n')) {
      if (line.starts_with("Uid:") || line.starts_with("Gid:")) ids += line;
    }
    return ids;
  };
  const std::string ids = ids_of(pid);
  return !ids.empty() && ids != ids_of(Pid{::getpid()});
}

}  // namespace

StrayFinder::StrayFinder(int rings_fd, std::string agent_path, std::string variable)
    : rings_(file_id(rings_fd)),
      agent_path_(std::move(agent_path)),
      variable_(std::move(variable)) {}

std::string StrayFinder::environment_obstacle(Pid pid) const {
  const auto environment = try_read_file(proc_path(pid, "environ"));
  if (!environment) return {};
  bool has_agent = false;
  bool has_variable = false;
  for (const std::string_view entry : split(*environment, '\0')) {
    if (entry.starts_with("LD_PRELOAD="))
      has_agent = entry.find(agent_path_) != std::string_view::npos;
    has_variable |= entry == variable_;
  }
  if (!has_variable) return "its environment lacks " SDT_AGENT_VARIABLE;
  return has_agent ? "" : "its LD_PRELOAD lacks the agent";
}

std::string StrayFinder::why_stray(Pid pid) const {
  const auto maps = try_read_file(proc_path(pid, "maps"));
  if (!maps) return has_other_ids(pid) ? "it runs a setuid or setgid program" : "";
  bool has_begun = false;  // the vDSO is the last thing that an exec maps
  for (const Mapping& mapping : parse_mappings(*maps)) {
    if (mapping.file == rings_) return {};
    has_begun |= mapping.path == "[vdso]";
  }
  if (!has_begun) return {};
  try {
    std::string obstacle = preload_obstacle(ElfFile(proc_path(pid, "exe")));
    if (!obstacle.empty()) return obstacle;
  } catch (const Error&) {
    return {};  // it has just ended
  }
  if (std::string obstacle = environment_obstacle(pid); !obstacle.empty()) {
    return obstacle;
  }
  const auto network = file_id_at(proc_path(pid, "ns/net"));
  return network && network != file_id_at("/proc/self/ns/net")
             ? "it is in another network namespace, where the agent cannot reach sdt-trace"
             : "";
}

std::vector<std::string> StrayFinder::look(Pid command) {
  if (std::chrono::steady_clock::now() < next_look_) return {};
  const auto start = own_cpu_time();
  std::vector<std::string> warnings;
  std::map<Pid, std::string> suspects;
  std::vector<Pid> family = descendants_of(command);
  family.push_back(command);
  for (const Pid pid : family) {
    const std::string why = why_stray(pid);
    if (why.empty()) continue;
    suspects[pid] = fmt::format("the child {} is not traced: {}; --engine kernel can trace it",
                                trim(proc_text(pid, "comm")), why);
    // One look alone may have caught it in the middle of an exec.
    if (suspects_[pid] == suspects[pid]) warnings.push_back(suspects[pid]);
  }
  suspects_ = std::move(suspects);
  const auto pause = kPausePerLookTime * (own_cpu_time() - start);
  next_look_ =
      std::chrono::steady_clock::now() + std::max<std::chrono::nanoseconds>(kShortestPause, pause);
  return warnings;
}

}  // namespace sdt::inprocess
