#include "source/kernel/kernel_counts.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "process/semaphores.h"
#include "source/kernel/file_mappings.h"

namespace sdt::kernel {
namespace {

// The bits above are those that our tools raise by hand.
constexpr std::uint16_t kCountMask = 0x0fff;

bool maps_offset(const Mapping& mapping, FileOffset offset) {
  return offset - mapping.offset < mapping.end - mapping.start;
}

void set_count(const ProcessMemory& memory, RuntimeAddr semaphore, std::uint16_t count) {
  if ((read_semaphore(memory, semaphore) & kCountMask) == count) return;
  const SemaphoreLock lock(memory.pid());
  const std::uint16_t value = (read_semaphore(memory, semaphore) & ~kCountMask) | count;
  memory.write(semaphore, std::bit_cast<std::array<std::uint8_t, 2>>(value));
}

}  // namespace

std::set<LinkAddr> counted_semaphores(const ModuleProbes& module) {
  std::set<FileOffset> counters;
  for (const Probe& probe : module.probes) counters.insert(probe.counter);
  std::set<LinkAddr> semaphores;
  for (const SitePlan& plan : module.plan->sites) {
    const auto& semaphore = plan.site.semaphore;
    if (semaphore && semaphore->offset && counters.contains(*semaphore->offset)) {
      semaphores.insert(semaphore->address);
    }
  }
  return semaphores;
}

void settle_counts(Pid pid, const ModuleProbes& module) {
  const auto mappings = mappings_of_file(read_mappings(pid), *module.plan->module.file);
  std::map<FileOffset, std::size_t> breakpoints;  // by their counter
  for (const Probe& probe : module.probes) {
    if (probe.counter == FileOffset{}) continue;
    breakpoints[probe.counter] +=
        std::count_if(mappings.begin(), mappings.end(), [&](const Mapping& mapping) {
          return !mapping.writable && maps_offset(mapping, probe.offset);
        });
  }
  const ProcessMemory memory(pid, ProcessMemory::Access::read_write);
  for (auto [counter, count] : breakpoints) {
    for (const Mapping& mapping : mappings) {
      if (!mapping.writable || !maps_offset(mapping, counter)) continue;
      set_count(memory, mapping.start + (counter - mapping.offset),
                std::exchange(count, 0) & kCountMask);
    }
  }
}

}  // namespace sdt::kernel
