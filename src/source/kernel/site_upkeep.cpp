#include "source/kernel/site_upkeep.h"

#include <fmt/format.h>

#include <algorithm>

#include "process/command.h"
#include "process/semaphores.h"
#include "source/kernel/file_mappings.h"
#include "source/kernel/file_watch.h"
#include "source/kernel/gates.h"
#include "source/kernel/kernel_counts.h"

namespace sdt::kernel {
namespace {

// More than one, since the kernel passes over an instruction that it cannot probe.
constexpr std::size_t kProbesToCheck = 8;

bool lacks_breakpoints(Pid pid, const ModuleProbes& module, LoadBias bias) {
  const ElfFile& file = *module.plan->module.file;
  const ProcessMemory memory(pid, ProcessMemory::Access::read);
  const auto probes =
      std::span(module.probes).first(std::min(module.probes.size(), kProbesToCheck));
  return !probes.empty() && std::all_of(probes.begin(), probes.end(), [&](const Probe& probe) {
    const auto address = file.to_link_address(probe.offset);
    const Bytes original = file.bytes(probe.offset, 1);
    std::uint8_t byte = 0;
    return address && !original.empty() && memory.try_read(*address + bias, {&byte, 1}) &&
           byte == original[0];
  });
}

bool has_trace_bit(Pid pid, RuntimeAddr semaphore) {
  const ProcessMemory memory(pid, ProcessMemory::Access::read);
  return (read_semaphore(memory, semaphore) & static_cast<std::uint16_t>(SemaphoreBit::trace)) != 0;
}

}  // namespace

bool has_exited(Pid pid) {
  const UniqueFd pidfd = open_pidfd(pid);
  return !pidfd || ends_within(pidfd.get(), 0);
}

bool is_gone(Pid pid) {
  const auto maps = try_read_file(live_proc_path(pid, "maps"));
  return has_exited(pid) || (maps && maps->empty());
}

bool can_lose_second_copy(const ModuleProbes& module) {
  const ElfFile& file = *module.plan->module.file;
  const auto is_counted = [](const Probe& probe) { return probe.counter != FileOffset{}; };
  return is_library(file) && std::any_of(module.probes.begin(), module.probes.end(), is_counted);
}

void SiteUpkeep::tend(Pid pid, const ModuleProbes& module, std::span<const Module> modules) {
  const ElfFile& file = *module.plan->module.file;
  const FileId id = file.id();
  std::vector<const Module*> copies;
  for (const Module& loaded : modules) {
    if (loaded.bias && loaded.file->id() == id) copies.push_back(&loaded);
  }
  if (copies.empty()) return;
  try {
    raise_semaphores(pid, module, copies);
  } catch (const Error& error) {
    if (is_gone(pid)) return;
    warn_once_(fmt::format("markers of {} that have a semaphore may stay silent: {}", file.path(),
                           error.what()));
  }
  if (!out_of_reach_.contains(&module)) check_reach(pid, module, *copies.front());
}

void SiteUpkeep::tend_all_users(const ModuleProbes& module) {
  const ElfFile& file = *module.plan->module.file;
  const bool concerns_all = !module.manual_semaphores.empty() || is_on_overlayfs(file.fd());
  if (!concerns_all && !can_lose_second_copy(module)) return;
  for (const Pid pid : processes_with_copies(file, concerns_all ? 1 : 2)) {
    try {
      tend(pid, module, read_modules(pid).modules);
    } catch (const Error&) {
      continue;  // it has ended
    }
  }
}

void SiteUpkeep::raise_semaphores(Pid pid, const ModuleProbes& module,
                                  const std::vector<const Module*>& copies) {
  for (const Module* copy : copies)
    manual_semaphores_.raise_in(pid, *copy, module.manual_semaphores);
  if (copies.size() > 1) loaded_twice_.insert(&module);
  if (!loaded_twice_.contains(&module)) return;
  const std::set<LinkAddr> counted = counted_semaphores(module);
  if (counted.empty()) return;
  // A copy that is left over when the other is closed may have none of the counts.
  const RuntimeAddr first = *counted.begin() + copies.front()->bias.value_or(LoadBias{});
  if (copies.size() == 1 && !has_trace_bit(pid, first)) return;
  for (const Module* copy : copies) manual_semaphores_.raise_in(pid, *copy, counted);
  settle_counts(pid, module);
}

void SiteUpkeep::check_reach(Pid pid, const ModuleProbes& module, const Module& loaded) {
  const ElfFile& file = *module.plan->module.file;
  try {
    if (!is_on_overlayfs(file.fd()) || !loaded.swapped.empty() ||
        !lacks_breakpoints(pid, module, loaded.bias.value_or(LoadBias{}))) {
      return;
    }
  } catch (const Error&) {
    return;  // its memory is closed to us
  }
  out_of_reach_.insert(&module);
  warn(fmt::format(
      "process {} gives no events in {}: it mapped the file before overlayfs copied that up, "
      "as after a chmod; restart it, or trace the file in the lower layer by its path",
      raw(pid), file.path()));
}

}  // namespace sdt::kernel
