// The owner of every uprobe of a run, by file and by the process that it is for.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "source/kernel/file_watch.h"
#include "source/kernel/probe_table.h"
#include "source/kernel/warn_once.h"

namespace sdt::kernel {

// In place of a pid: the probes are wide.
constexpr Pid kEveryProcess{0};

enum class GateKind : std::uint8_t {
  loader,
  fork,
  start,
  start_with_semaphore_down,  // for a library's second copy, whose semaphores the kernel misses
};

struct ArmedFile {
  // How far its probes have been given up, for good.
  enum class Ban : std::uint8_t { none, wide, all };

  std::shared_ptr<const ElfFile> file;
  const ModuleProbes* sites = nullptr;  // null if it has only gates
  std::map<GateKind, std::vector<Probe>> gates;
  std::set<Pid> scopes;
  Ban ban = Ban::none;
  bool was_wide = false;
  bool is_overwritten = false;  // `file` may no longer be read

  [[nodiscard]] bool is_wide() const { return scopes.contains(kEveryProcess); }
};

// Removing only begins: the kernel takes a while, and it waits for threads that spin in a gate.
class Breakpoints {
 public:
  Breakpoints(const Program& program, ProbeTable& table) : program_(program), table_(table) {}

  // Both do nothing the second time, or for a banned file. True if the sites are newly attached.
  bool attach_sites(ModuleProbes& module, Pid scope);
  void attach_gates(const Module& module, GateKind kind, Pid scope);
  [[nodiscard]] bool has_scope(Pid scope) const { return scopes_.contains(scope); }
  [[nodiscard]] bool has_sites(const ElfFile& file, Pid scope) const;

  void remove_scope(Pid scope);
  // For a process that has ended: nobody can hit its probes, so nobody need wait for them.
  void abandon_scope(Pid scope);
  void ban(FileId file, ArmedFile::Ban ban);
  void remove_all();
  // A link cannot lose single probes, so each is replaced by one without them.
  void drop_needless_sites();
  void await_removals(std::optional<std::chrono::milliseconds> limit = {});

  // Readable when heed_file_changes() is urgent.
  [[nodiscard]] int fd() const { return watch_.fd(); }
  // Bans the files that are being overwritten, and then lets their writers go on.
  void heed_file_changes(bool is_readable);
  void release_files() { watch_.forget_all(); }

  [[nodiscard]] const std::map<FileId, ArmedFile>& files() const { return files_; }

 private:
  struct Attached {
    Links links;  // those of the sites last
    std::size_t gate_links = 0;
    ModuleProbes* sites = nullptr;
    std::set<GateKind> gates;
  };

  ArmedFile& enlist(const Module& module);
  Attached* attached_in(FileId id, Pid scope);
  Links take_links(Pid scope);
  void link_gates(const ElfFile& file, const std::vector<Probe>& gates, Pid scope, Links& links);

  const Program& program_;
  ProbeTable& table_;
  FileWatch watch_;
  LinkCloser closer_;
  std::uint64_t end_of_turn_ = 0;  // the closer's mark
  std::map<FileId, ArmedFile> files_;
  std::map<Pid, std::map<FileId, Attached>> scopes_;
  std::map<FileId, std::uint64_t> waiting_writers_;  // each with the closer's mark
  WarnOnce warn_once_;
};

}  // namespace sdt::kernel
