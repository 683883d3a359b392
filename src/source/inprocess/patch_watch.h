// A uprobe or a debugger's breakpoint can land on a patch, and the kernel leaves the file's byte
// behind when it takes a uprobe out. The marker then falls silent, so patches are looked at again.
#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>

#include "source/inprocess/attach/code_editor.h"

namespace sdt::inprocess {

class PatchWatch {
 public:
  // The process has started a program, and none of its earlier patches are left.
  void forget(Pid pid) { processes_.erase(pid); }
  // The patch there is about to be taken out.
  void forget(RuntimeAddr address) {
    for (auto& [pid, process] : processes_) process.patches.erase(address);
  }
  // `site` names a marker that depends on it.
  void add(Pid pid, const CodeChange& written, std::string site);

  // Warns of what has changed. It may be called at any rate, and does a bounded amount of work.
  void look();

 private:
  enum class State : std::uint8_t { intact, changed, gone };

  struct Patch {
    CodeChange written;
    std::string site;
    bool is_suspect = false;
  };

  struct Process {
    ProcessMemory memory;
    std::map<RuntimeAddr, Patch> patches;
    RuntimeAddr next{};
  };

  static State state_of(const CodeChange& written, CodeEditor& code);
  void look_at(Process& process, std::size_t most_patches);

  std::map<Pid, Process> processes_;
  std::set<std::string> named_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace sdt::inprocess
