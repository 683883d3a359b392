// Which probes are attached for which processes.
//
// A *narrow* probe is attached to one process and costs the others nothing. A *wide* one is in
// every process that maps its file, and the BPF program drops the hits of strangers. Probes stay
// narrow for as long as each new process can be held until it has its own.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "stack/unwinder.h"
#include "trace/engine.h"
#include "trace/kernel/hand_semaphores.h"
#include "trace/kernel/probe_table.h"

namespace sdt::kernel {

// A text that changes when the process maps or unmaps a file's code.
std::string code_mappings_of(Pid pid);

class Coverage {
 public:
  Coverage(const Program& program, const EngineSetup& setup, Unwinder& unwinder);
  Coverage(const Coverage&) = delete;
  Coverage& operator=(const Coverage&) = delete;
  ~Coverage();

  // One of these starts it. A command's modules are those that it is expected to load.
  void cover_file(const ModulePlan& plan);
  void cover_process(Pid pid, const std::vector<Module>& modules);
  void cover_command(Pid pid, const std::vector<Module>& modules);

  // A new process that waits for us, and one that is running already.
  void on_held_child(Pid pid);
  void on_running_child(Pid pid);
  // Gives the modules that the process has now; none if it needed no look.
  std::vector<Module> on_exec(Pid pid);
  void on_running_exec(Pid pid);
  void on_load(Pid pid);
  void on_leader_exit(Pid pid);
  void on_exit(Pid pid);
  // The process can no longer be held.
  void let_go(Pid pid);
  // From now on the process, if it is given, and every new one listens to wide probes.
  void widen(std::optional<Pid> pid = {});

  [[nodiscard]] bool has_probes() const { return table_.probe_count() > 0; }
  [[nodiscard]] std::vector<Pid> live_members() const;  // in ascending order
  // Detaching takes the kernel a while, in which the caller can do other work.
  void begin_detaching();
  void finish_detaching();

 private:
  // Probes and gates that were attached for one process, or for all.
  struct Scope {
    pid_t pid = 0;
    Links links;
    std::set<const ModuleProbes*> modules;
    std::set<const ModuleProbes*> start_gates;
  };
  struct Process {
    Scope scope;
    bool is_narrow = false;
    bool watches_loader = false;
    bool watches_forks = false;
    std::set<FileId> gated_files;
    std::string code_mappings;  // at the last look
  };

  Process& add_process(Pid pid, bool is_narrow);
  void set_membership(Pid pid, bpf::membership membership) const;
  void adopt_descendants(Pid ancestor);
  std::vector<Module> look_at(Pid pid);
  // The same for a process that was not held, with a warning if it brings a new file.
  void look_late_at(Pid pid);
  void cover_modules(Pid pid, const std::vector<Module>& modules);
  void attach_sites(ModuleProbes& module, Scope& scope);
  void attach_watches(const Module& module, Process& process);
  void attach_gates(const ElfFile& file, const std::vector<FileOffset>& offsets,
                    bpf::notice_kind kind, Scope& scope);
  void raise_semaphores(Pid pid, const Module& loaded, const ModuleProbes& module);
  [[nodiscard]] bool raises_by_hand() const;
  void drop_process(Pid pid);
  void warn_once(const std::string& text);

  const Program& program_;
  EngineSetup setup_;
  Unwinder& unwinder_;
  ProbeTable table_;
  std::vector<ModuleProbes*> modules_;
  Scope wide_;
  bool is_wide_ = false;
  Pid root_{};
  std::map<Pid, Process> processes_;
  Links tracepoints_;
  HandSemaphores hand_semaphores_;
  LinkCloser closer_;
  std::set<std::string> warnings_;
};

}  // namespace sdt::kernel
