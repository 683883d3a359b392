#include "source/kernel/wide_probes.h"

#include <fmt/format.h>

#include "base/text.h"
#include "source/kernel/site_upkeep.h"

namespace sdt::kernel {

void WideProbes::turn_on(std::string cause) {
  if (std::exchange(is_on_, true)) return;
  cause_ = std::move(cause);
  cover_new_modules();
  store_shared(program_.state().is_wide, 1);
}

void WideProbes::cover_new_modules() {
  if (!is_on_ || covered_ == modules_.size()) return;
  if (is_suspended()) {
    return warn_once_(
        "events of the target's other processes may be missing while one runs under a translator: "
        "they need probes for all processes, which would kill it");
  }
  if (covered_ == 0) safeguards_.watch_strangers();
  std::vector<std::string> paths;
  while (covered_ < modules_.size()) {
    ModuleProbes& module = *modules_[covered_++];
    if (attach(module)) paths.push_back(module.plan->module.file->path());
  }
  if (paths.empty() || cause_.empty()) return;
  warn_once_(
      fmt::format("every process on this machine that maps {} is slowed at its probes, though "
                  "only the target's hits count: {}",
                  join(paths, " or "), cause_));
}

bool WideProbes::attach(ModuleProbes& module) {
  const Module& planned = module.plan->module;
  if (const auto danger = safeguards_.danger_of_wide(*planned.file)) {
    if (cause_.empty()) {
      throw Error({.subject = planned.file->path(),
                   .cause = *danger,
                   .remedy = "wait for that process to end, or trace another with -p"});
    }
    warn_once_(fmt::format(
        "{} is not traced in processes that have no probes of their own, such as new children: {}",
        planned.file->path(), *danger));
    return false;
  }
  if (!breakpoints_.attach_sites(module, kEveryProcess)) return false;
  // Under a supervisor, each process has a gate in its loader.
  if (module.manual_semaphores.empty() && can_lose_second_copy(module) &&
      program_.layout().config.is_supervised == 0) {
    breakpoints_.attach_gates(planned, GateKind::start_with_semaphore_down, kEveryProcess);
  }
  return true;
}

bool WideProbes::add_translator(Pid pid) {
  if (!translators_.insert(pid).second) return false;
  breakpoints_.remove_scope(kEveryProcess);
  covered_ = 0;
  cover_new_modules();
  return true;
}

void WideProbes::drop_translator(Pid pid) {
  if (translators_.erase(pid) > 0) cover_new_modules();
}

}  // namespace sdt::kernel
