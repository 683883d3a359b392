#include "source/moved_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "process/mappings.h"

namespace sdt {

bool has_sites_in_functions(const SiteTable& sites) {
  return std::any_of(sites.all().begin(), sites.all().end(),
                     [](const SitePlan* plan) { return plan->site.kind != SiteKind::marker; });
}

void require_unmoved_code(std::span<const Pid> pids, const SiteTable& sites) {
  std::set<std::string> paths;
  for (const SitePlan* plan : sites.all()) {
    if (!plan->site.has_wide_nop) paths.insert(plan->file->path);
  }
  for (const Pid pid : paths.empty() ? std::span<const Pid>{} : pids) {
    const std::string maps = try_read_file(live_proc_path(pid, "maps")).value_or("");
    if (maps.find(std::string("/memfd:") + kSignOfMovedCode) == std::string::npos) continue;
    for (const Mapping& mapping : parse_mappings(maps)) {
      const auto is_mapped = [&](const std::string& path) {
        return path == mapping.path || file_id_at(path) == mapping.file;
      };
      if (!mapping.executable || std::none_of(paths.begin(), paths.end(), is_mapped)) continue;
      throw Error({fmt::format("pid {}", raw(pid)),
                   "the in-process engine has patched functions in it, where the kernel's "
                   "breakpoints would crash it",
                   "end that sdt-trace, and restart the process if that had started it"});
    }
  }
}

}  // namespace sdt
