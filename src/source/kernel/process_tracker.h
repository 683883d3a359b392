// Which probes are attached for which processes.
//
// A *narrow* probe is attached to one process and costs the others nothing. A *wide* one is in
// every process that maps its file, and the BPF program drops the hits of strangers. Probes stay
// narrow for as long as each new process can be held until it has its own.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "source/kernel/breakpoints.h"
#include "source/kernel/members.h"
#include "source/kernel/safeguards.h"
#include "source/kernel/site_upkeep.h"
#include "source/kernel/wide_probes.h"
#include "source/source.h"
#include "stack/unwinder.h"

namespace sdt::kernel {

class ProcessTracker {
 public:
  ProcessTracker(const Program& program, const SourceSetup& setup, Unwinder& unwinder);
  ProcessTracker(const ProcessTracker&) = delete;
  ProcessTracker& operator=(const ProcessTracker&) = delete;
  ~ProcessTracker() { detach(); }

  // One of these starts it. A command's modules are those that it is expected to load.
  void cover_file(const ModulePlan& plan);
  void cover_process(Pid pid, const std::vector<Module>& modules);
  void cover_command(Pid pid, const std::vector<Module>& modules);
  // From here on, a hit that is missed is worth a warning.
  void begin_run() { is_under_way_ = true; }

  // A new process that waits for us, and one that is running already.
  void on_held_child(Pid pid);
  void on_running_child(Pid pid);
  // It waits for us, and will then have a child that does not.
  void on_forking(Pid pid);
  // Gives the modules that the process has now; none if it needed no look.
  std::vector<Module> on_exec(Pid pid);
  void on_running_exec(Pid pid);
  void on_load(Pid pid);
  void on_leader_exit(Pid pid);
  void on_exit(Pid pid);
  // The process can no longer be held.
  void let_go(Pid pid);

  [[nodiscard]] bool has_probes() const { return table_.probe_count() > 0; }
  // Whether each file that had probes has been given up.
  [[nodiscard]] bool is_exhausted() const;
  [[nodiscard]] std::vector<Pid> live_members() const { return members_.live(); }
  [[nodiscard]] Breakpoints& breakpoints() { return breakpoints_; }
  [[nodiscard]] Safeguards& safeguards() { return safeguards_; }
  // Returns once the kernel has let go of everything.
  void detach();

 private:
  struct Process {
    bool is_narrow = false;
    bool watches_loader = true;
    std::string code_mappings;  // at the last look
  };

  [[nodiscard]] bool is_supervised() const { return program_.layout().config.is_supervised != 0; }
  [[nodiscard]] bool has_file_target() const {
    return std::holds_alternative<FileTarget>(setup_.target);
  }
  [[nodiscard]] bool is_narrow(Pid pid) const;
  void add_process(Pid pid, bool is_narrow);
  void drop_process(Pid pid);
  void enrol(Pid pid, const std::vector<Module>& modules);
  void adopt_descendants(Pid ancestor);
  void heed_translator(Pid pid, std::optional<std::string_view> translator);
  std::vector<Module> look_at(Pid pid);
  // The same for a process that was not held, with a warning if it brings a new file.
  void look_late_at(Pid pid);
  void cover_modules(Pid pid, std::span<const Module> modules);
  ModuleProbes* probes_of(const Module& module);
  [[nodiscard]] bool raises_by_hand() const;

  const Program& program_;
  SourceSetup setup_;
  Unwinder& unwinder_;
  ProbeTable table_;
  std::vector<ModuleProbes*> modules_;
  Members members_;
  Breakpoints breakpoints_;
  Safeguards safeguards_;
  SiteUpkeep upkeep_;
  WideProbes wide_;
  Links tracepoints_;
  Pid root_{};
  std::map<Pid, Process> processes_;
  std::set<std::string_view> met_translators_;
  bool is_under_way_ = false;
  WarnOnce warn_once_;
};

}  // namespace sdt::kernel
