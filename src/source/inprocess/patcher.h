// Patching a process: the hooks that its agent needs, and the sites of its new modules.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "source/inprocess/libc_hooks.h"
#include "source/inprocess/module_survey.h"
#include "source/inprocess/patch_ledger.h"

namespace sdt::inprocess {

using WarnOnce = std::function<void(const std::string& text)>;

class Patcher {
 public:
  // `agent` is the file of the agent, which is never probed.
  Patcher(Planner& planner, FileId agent, WarnOnce warn)
      : planner_(planner), agent_(agent), warn_(std::move(warn)) {}

  // Whether anything in the modules of one process is selected.
  bool plan(std::vector<Module> modules);
  // Throws an Error if the process cannot be read.
  void patch(ProcessLink& link, const std::vector<Module>& modules);

  void remove_needless(const std::set<Pid>& pids) {
    ledger_.remove_needless(planner_, pids, watch_);
  }

  PatchWatch& watch() { return watch_; }

 private:
  Planner& planner_;
  FileId agent_;
  WarnOnce warn_;
  LibcHooks libc_hooks_;
  PatchWatch watch_;
  PatchLedger ledger_;
  std::map<const ModulePlan*, ModuleSurvey> surveys_;
  std::vector<std::shared_ptr<Analysis>> analyses_;  // from planning, until a survey has them
};

}  // namespace sdt::inprocess
