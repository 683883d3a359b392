// Patching one process, through its agent.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "process/modules.h"
#include "source/inprocess/address_space.h"
#include "source/inprocess/agent_link.h"
#include "source/inprocess/module_survey.h"
#include "source/inprocess/patch_watch.h"

namespace sdt::inprocess {

using SkipSite = std::function<void(const SitePlan& site, const std::string& reason)>;

class Patcher {
 public:
  // Reads the process's mappings; throws an Error if it cannot.
  Patcher(AgentLink& agent, PatchWatch& watch);

  // Makes the loader call the agent when it has mapped or unmapped a library. False if the code
  // that it announces this with is not as expected.
  bool hook_loader(const std::vector<Module>& modules);

  // `module` is its place among the agent's new modules. No thread may have run its code yet.
  void patch(const ModuleSurvey& survey, std::uint32_t module, const SkipSite& skip);

 private:
  AgentLink& agent_;
  PatchWatch& watch_;
  AddressSpace space_;
};

}  // namespace sdt::inprocess
