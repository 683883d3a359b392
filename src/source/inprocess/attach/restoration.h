// Taking patches out of a process that is stopped.
#pragma once

#include <map>
#include <vector>

#include "source/inprocess/attach/code_editor.h"
#include "source/inprocess/attach/stopped_process.h"

namespace sdt::inprocess {

class Restoration {
 public:
  explicit Restoration(StoppedProcess& process)
      : process_(process), positions_(process.positions()), code_(process.memory()) {}

  // False if the patch is not there: it has been restored, or its library has gone.
  bool add(const CodeChange& patch);
  void apply();

  // Whoever has set it will put a byte of ours back.
  [[nodiscard]] bool has_met_breakpoint() const { return has_met_breakpoint_; }
  CodeEditor& code() { return code_; }

 private:
  StoppedProcess& process_;
  std::vector<RuntimeAddr> positions_;
  std::map<RuntimeAddr, RuntimeAddr> moves_;
  CodeEditor code_;
  bool has_met_breakpoint_ = false;
};

}  // namespace sdt::inprocess
