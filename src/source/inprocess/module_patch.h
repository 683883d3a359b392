// Patching one module in one process.
#pragma once

#include "source/inprocess/module_survey.h"
#include "source/inprocess/patch_ledger.h"
#include "source/inprocess/process_link.h"

namespace sdt::inprocess {

// `module` is its place among the link's new modules. Tells the planner of what it skips.
WrittenPatches patch_module(ProcessLink& link, const ModuleSurvey& survey, std::uint32_t module,
                            Planner& planner, PatchWatch& watch);

}  // namespace sdt::inprocess
