// Where the calls that leave a function by a jump come to return, in its own file or in another.
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "code/hazard.h"
#include "process/modules.h"
#include "site/site.h"

namespace sdt {

// One file's part in that.
struct TailRoutes {
  std::vector<LinkAddr> new_callers;  // functions whose tail calls are yet to be followed
  std::vector<TailWaypoint> waypoints;
  std::set<LinkAddr> watched;   // functions that have waypoints at their entries and tail calls
  std::set<LinkAddr> followed;  // those that have them at their returns too
  bool is_sealed = false;       // it has been attached, and can get no more
};

// `modules` are those of one process. Files that have no part in it get no entry.
void follow_tail_calls(std::span<const Module> modules, KernelAbilities kernel,
                       std::map<FileId, TailRoutes>& routes);

}  // namespace sdt
