// The patches that have been written, so that a budget can take single ones out again.
#pragma once

#include <deque>
#include <set>
#include <vector>

#include "query/planner.h"
#include "source/inprocess/code_change.h"
#include "source/inprocess/patch_watch.h"

namespace sdt::inprocess {

struct WrittenPatch {
  CodeChange change;
  std::vector<LinkAddr> points;
  std::vector<RuntimeAddr> semaphores;
};

// Those of one module, in the process that got them and in its forks.
struct WrittenPatches {
  const ModulePlan* plan = nullptr;
  RuntimeAddr seal{};  // behind the stubs, where those processes have `number`
  std::uint64_t number = 0;
  std::vector<WrittenPatch> patches;
};

class PatchLedger {
 public:
  void add(WrittenPatches written);

  // Stops each process that still has patches which nothing needs, and restores those.
  void remove_needless(Planner& planner, const std::set<Pid>& pids, PatchWatch& watch);

 private:
  std::deque<WrittenPatches> modules_;
};

}  // namespace sdt::inprocess
