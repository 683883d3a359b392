#include "source/inprocess/stray_finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <ctime>

#include "base/files.h"
#include "base/text.h"
#include "process/command_modules.h"
#include "process/family.h"
#include "process/mappings.h"
#include "source/inprocess/agent/protocol.h"
#include "source/inprocess/preload.h"

namespace sdt::inprocess {
namespace {

constexpr std::chrono::milliseconds kShortestPause{50};
constexpr int kPausePerSearchTime = 300;  // so that searching takes 0.3% of a CPU at most
constexpr std::chrono::seconds kLongestStartUp{10};
constexpr std::size_t kLongestCommandName = 15;
constexpr std::size_t kMostNamed = 4096;
constexpr const char* kOtherNetwork =
    "it is in another network namespace, where the agent cannot reach sdt-trace";

std::string text_of_obstacle(std::uint32_t obstacle) {
  switch (obstacle) {
    case SDT_EXEC_LACKS_BOTH:
      return "its environment lacks LD_PRELOAD and " SDT_AGENT_VARIABLE;
    case SDT_EXEC_LACKS_VARIABLE:
      return "its environment lacks " SDT_AGENT_VARIABLE;
    case SDT_EXEC_LACKS_PRELOAD:
      return "its LD_PRELOAD lacks the agent";
    case SDT_EXEC_UNSEEN_FILTER:
      return "it inherits a seccomp filter that was not installed through libc, and that might "
             "kill it for the agent's calls";
    case SDT_EXEC_FORBIDDEN:
      return "it inherits a seccomp filter that does not allow the agent's calls";
    default:
      return {};
  }
}

// None where the file shows no obstacle. Empty for a static program without markers: it opens no
// libraries, and its children inherit the agent.
std::optional<std::string> obstacle_in_file(const std::string& path) {
  try {
    const ElfFile file(path);
    std::string obstacle = preload_obstacle(file, false);
    if (obstacle.empty()) return std::nullopt;
    const bool is_harmless = loader_path(file).empty() && !file.find_section(".note.stapsdt");
    return is_harmless ? "" : obstacle;
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_our_namespace(std::uint64_t inode, const char* path) {
  const auto ours = file_id_at(path);
  return inode == 0 || !ours || ours->inode == inode;
}

std::chrono::nanoseconds own_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

std::string proc_text(Pid pid, std::string_view entry) {
  return try_read_file(proc_path(pid, entry)).value_or("");
}

std::uint64_t start_time(Pid pid) { return stat_field(pid, 22).value_or(0); }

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

bool has_ended(Pid pid) {
  const std::string state = status_field(pid, "State");
  // A main thread that has ended before the others is a zombie too.
  return state.empty() || (state.starts_with('Z') && stat_field(pid, 20) == 1U);
}

StrayFinder::StrayFinder(const RingMemory& rings, std::string agent_path, std::string variable)
    : shared_(rings.shared()),
      rings_(file_id(rings.fd())),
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
    has_variable |= entry.starts_with(variable_);
  }
  if (!has_variable)
    return text_of_obstacle(has_agent ? SDT_EXEC_LACKS_VARIABLE : SDT_EXEC_LACKS_BOTH);
  return has_agent ? "" : text_of_obstacle(SDT_EXEC_LACKS_PRELOAD);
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
  if (auto obstacle = obstacle_in_file(proc_path(pid, "exe"))) return *obstacle;
  if (std::string obstacle = environment_obstacle(pid); !obstacle.empty()) {
    return obstacle;
  }
  const auto network = file_id_at(proc_path(pid, "ns/net"));
  return network && !is_our_namespace(network->inode, "/proc/self/ns/net") ? kOtherNetwork : "";
}

std::optional<std::string> StrayFinder::why_stray(const sdt_exec& note, Clock::duration age,
                                                  bool is_last) const {
  // An exec that fails takes its note back at once.
  if (age == Clock::duration{} && !is_last) return std::nullopt;
  const Pid pid{static_cast<pid_t>(note.pid)};
  const bool is_visible = raw(pid) > 0 && is_our_namespace(note.pid_namespace, "/proc/self/ns/pid");
  const bool is_alive = is_visible && !has_ended(pid);
  if (note.obstacle != SDT_EXEC_NO_OBSTACLE) return text_of_obstacle(note.obstacle);
  if (!is_our_namespace(note.net_namespace, "/proc/self/ns/net")) return kOtherNetwork;
  const bool may_yet_start = is_visible ? is_alive : !is_last;
  if (may_yet_start && !is_last && age < kLongestStartUp) return std::nullopt;
  if (auto obstacle = note.path[0] == '/' ? obstacle_in_file(note.path) : std::nullopt) {
    return obstacle;
  }
  if (may_yet_start && age < kLongestStartUp) return std::nullopt;
  return is_alive ? "the agent has not started in it, so its loader could not load the agent"
                  : "it ended before the agent had started in it, or its loader could not load the "
                    "agent";
}

std::string StrayFinder::warning(Pid command, Pid pid, const std::string& name,
                                 const std::string& why) {
  if (named_.size() == kMostNamed) named_.clear();
  if (!named_.emplace(pid, name.substr(0, kLongestCommandName)).second) return {};
  if (adopt_) return adopt_(pid, name);
  if (why.empty()) return {};
  return fmt::format("the {} {} is not traced: {}; --engine kernel can trace it",
                     pid == command ? "program" : "child", name, why);
}

std::string StrayFinder::name_stray(Pid command, Pid pid, const std::string& why) {
  return warning(command, pid, std::string(trim(proc_text(pid, "comm"))), why);
}

void StrayFinder::look_at_notes(Pid command, bool is_last, std::vector<std::string>& warnings) {
  const Clock::time_point now = Clock::now();
  for (std::size_t i = 0; i < sightings_.size(); ++i) {
    std::uint64_t ticket = load_shared(shared_.exec_tickets[i]);
    if (ticket <= SDT_TICKET_CLAIMED) continue;
    if (ticket != sightings_[i].ticket) sightings_[i] = {ticket, now};
    sdt_exec note{};
    std::memcpy(&note, &shared_.execs[i], sizeof note - 1);
    const auto why = why_stray(note, now - sightings_[i].time, is_last);
    // It is still there unless the agent has started meanwhile.
    if (why && __atomic_compare_exchange_n(&shared_.exec_tickets[i], &ticket, 0, false,
                                           __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
      warnings.push_back(warning(command, Pid{static_cast<pid_t>(note.pid)},
                                 std::string(base_name(note.path)), *why));
    }
  }
}

void StrayFinder::look_at_processes(Pid command, std::vector<std::string>& warnings) {
  std::map<Pid, std::string> suspects;
  std::vector<Pid> family = descendants_of(command);
  family.push_back(command);
  for (const Pid pid : family) {
    const std::string why = why_stray(pid);
    if (why.empty()) continue;
    suspects[pid] = proc_text(pid, "comm") + why;
    // One look alone may have caught it in the middle of an exec.
    if (suspects_[pid] == suspects[pid]) warnings.push_back(name_stray(command, pid, why));
  }
  suspects_ = std::move(suspects);
}

std::vector<std::string> StrayFinder::look(Pid command, bool is_last) {
  if (Clock::now() < next_look_ && !is_last) return {};
  next_look_ = Clock::now() + kShortestPause;
  std::vector<std::string> warnings;
  look_at_notes(command, is_last, warnings);
  if (!is_last && Clock::now() >= next_search_) {
    const auto start = own_cpu_time();
    look_at_processes(command, warnings);
    next_search_ = Clock::now() + kPausePerSearchTime * (own_cpu_time() - start);
  }
  std::erase(warnings, "");
  return warnings;
}

std::vector<Pid> StrayFinder::survivors() const {
  const Pid self{::getpid()};
  const std::uint64_t our_start = start_time(self);
  std::set<Pid> known;
  // Even one whose files in /proc we may not read has a slot, if it has had a hit.
  for (std::uint32_t i = 0;
       i < std::min<std::uint32_t>(load_shared(shared_.slots_used), SDT_MAX_SLOTS); ++i) {
    if (is_our_namespace(load_shared(shared_.slots[i].pid_namespace), "/proc/self/ns/pid")) {
      known.insert(Pid{static_cast<pid_t>(load_shared(shared_.slots[i].owner) >> 32)});
    }
  }
  std::vector<Pid> found;
  for (const Pid pid : all_processes()) {
    if (pid == self || start_time(pid) < our_start || has_ended(pid)) continue;
    const auto maps = try_read_file(live_proc_path(pid, "maps"));
    const auto mappings = parse_mappings(maps.value_or(""));
    const bool has_rings = std::any_of(mappings.begin(), mappings.end(),
                                       [&](const Mapping& each) { return each.file == rings_; });
    if (maps ? has_rings || proc_text(pid, "environ").find(variable_) != std::string::npos
             : known.contains(pid)) {
      found.push_back(pid);
    }
  }
  return found;
}

}  // namespace sdt::inprocess
