#include "source/inprocess/patch_ledger.h"

#include <fmt/format.h>

#include <algorithm>

#include "process/semaphores.h"
#include "source/inprocess/attach/restoration.h"
#include "source/inprocess/stray_finder.h"
#include "source/waypoints.h"

namespace sdt::inprocess {
namespace {

// The first are the target's own, and the last those of the children that still run.
constexpr std::size_t kMostLedgerModules = 64;

using Needless = std::vector<std::pair<const WrittenPatches*, std::vector<const WrittenPatch*>>>;

std::vector<const WrittenPatch*> present_in(const ProcessMemory& memory, CodeEditor& code,
                                            const Needless& needless) {
  std::vector<const WrittenPatch*> present;
  for (const auto& [module, patches] : needless) {
    std::uint64_t number = 0;
    if (!memory.try_read(module->seal, writable_memory_of(number)) || number != module->number)
      continue;
    for (const WrittenPatch* patch : patches) {
      const CodeChange& change = patch->change;
      if (code.read(change.address, change.bytes.size()) == change.bytes) present.push_back(patch);
    }
  }
  return present;
}

void remove_from(Pid pid, const Needless& needless) {
  const ProcessMemory memory(pid, ProcessMemory::Access::read);
  if (CodeEditor code(memory); present_in(memory, code, needless).empty()) return;
  const SemaphoreLock lock(pid);
  StoppedProcess::hold(pid, [&](StoppedProcess& process) {
    Restoration restoration(process);
    for (const WrittenPatch* patch : present_in(process.memory(), restoration.code(), needless)) {
      // The jump inside a wide NOP stays, as a part of it.
      CodeChange change = patch->change;
      change.bytes.resize(change.expected.size());
      restoration.add(change);
      for (const RuntimeAddr semaphore : patch->semaphores)
        set_semaphore_bit(process.memory(), semaphore, SemaphoreBit::agent, false);
    }
    restoration.apply();
  });
}

}  // namespace

void PatchLedger::add(WrittenPatches written) {
  if (modules_.size() == kMostLedgerModules)
    modules_.erase(modules_.begin() + kMostLedgerModules / 2);
  modules_.push_back(std::move(written));
}

void PatchLedger::remove_needless(Planner& planner, const std::set<Pid>& pids, PatchWatch& watch) {
  Needless needless;
  std::map<const ModulePlan*, std::set<LinkAddr>> needed;
  for (const WrittenPatches& module : modules_) {
    if (!needed.contains(module.plan))
      needed[module.plan] = needed_addresses(planner, *module.plan);
    const auto is_needed = [&its = needed[module.plan]](LinkAddr point) {
      return its.contains(point);
    };
    auto& patches = needless.emplace_back(&module, 0).second;
    for (const WrittenPatch& patch : module.patches) {
      if (std::any_of(patch.points.begin(), patch.points.end(), is_needed)) continue;
      patches.push_back(&patch);
      watch.forget(patch.change.address);
    }
  }
  for (const Pid pid : pids) {
    try {
      remove_from(pid, needless);
    } catch (const NotNow&) {
      continue;  // it is still hot at the next look
    } catch (const Error& error) {
      if (!has_ended(pid))
        planner.warn_once(fmt::format("probes that are off still cost a little: {}", error.what()));
    }
  }
}

}  // namespace sdt::inprocess
