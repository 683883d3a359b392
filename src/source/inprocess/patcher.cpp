#include "source/inprocess/patcher.h"

#include <fmt/format.h>

#include <algorithm>

#include "source/inprocess/loader_hook.h"
#include "source/inprocess/module_patch.h"

namespace sdt::inprocess {

bool Patcher::plan(std::vector<Module> modules) {
  std::erase_if(modules, [&](const Module& each) { return each.file->id() == agent_; });
  std::vector<std::shared_ptr<Analysis>> analyses;
  analyses.reserve(modules.size());
  for (const Module& module : modules) analyses.push_back(Analysis::of(module));
  planner_.plan(modules);
  bool has_any = false;
  for (std::size_t i = 0; i < modules.size(); ++i) {
    const ModulePlan* plan = planner_.plan(modules[i]);
    has_any |= plan != nullptr;
    if (plan != nullptr && plan->module.file == modules[i].file) analyses_.push_back(analyses[i]);
  }
  return has_any;
}

void Patcher::patch(ProcessLink& link, const std::vector<Module>& modules) {
  plan(modules);
  if (link.report().relay_room != 0) watch_.forget(link.pid());
  if (link.report().loader_event != 0 && !hook_loader(link, modules)) {
    warn_(
        "cannot hook the dynamic loader, which a debugger or another tracer may hold: "
        "libraries that are opened later are not traced");
  }
  const auto& biases = link.new_modules();
  for (const Module& module : modules) {
    const std::size_t index = std::find(biases.begin(), biases.end(), module.bias) - biases.begin();
    if (index == biases.size() || module.file->id() == agent_) continue;
    if (!libc_hooks_.install(link, module, index)) {
      warn_(fmt::format(
          "{}: the agent cannot watch its system calls, so a seccomp filter may kill the program, "
          "and children may go untraced or get their parent's pid; use --engine kernel",
          module.file->path()));
    }
    if (const ModulePlan* plan = planner_.plan(module)) {
      const ModuleSurvey& survey = surveys_.try_emplace(plan, planner_, *plan).first->second;
      WrittenPatches written = patch_module(link, survey, index, planner_, watch_);
      if (planner_.options().has_budget) ledger_.add(std::move(written));
    }
  }
  analyses_.clear();
}

}  // namespace sdt::inprocess
