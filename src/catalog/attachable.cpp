#include "catalog/attachable.h"

#include <fmt/format.h>

#include "base/messages.h"
#include "base/text.h"

namespace sdt {

void require_native(const ElfFile& file) {
  if (runs_on_this_host(file.machine())) return;
  throw Error(
      {.subject = file.path(),
       .cause =
           fmt::format("is for {}, which this kernel does not run", machine_name(file.machine())),
       .remedy = "probe it on such a machine; sdt-list and `sdt-attach --dry-run` work here"});
}

std::size_t keep_attachable(std::vector<ModuleSites>& selected, const std::string& target) {
  std::size_t kept = 0;
  std::size_t skipped = 0;
  std::string first_problem;
  for (ModuleSites& each : selected) {
    skipped += std::erase_if(each.sites, [&](const Site& site) {
      if (site.problem && first_problem.empty())
        first_problem = probe_name(site) + ": " + *site.problem;
      return site.problem.has_value();
    });
    kept += each.sites.size();
  }
  std::erase_if(selected, [](const ModuleSites& each) { return each.sites.empty(); });
  if (kept == 0 && skipped > 0) throw Error({target, "cannot attach to " + first_problem});
  if (kept == 0) {
    throw Error({target, "has no markers",
                 "select a library's markers, or a function as MODULE:FUNCTION:entry, with -e"});
  }
  if (skipped > 0) {
    warn(fmt::format("skipped {} that cannot be probed{} {}", counted(skipped, "site"),
                     skipped == 1 ? ":" : " (sdt-list shows why), such as", first_problem));
  }
  return kept;
}

void require_within_limit(std::size_t count, std::optional<std::uint64_t> max_probes,
                          const std::string& target) {
  const std::uint64_t limit = max_probes.value_or(kDefaultMaxProbes);
  if (count <= limit) return;
  throw Error(
      {.subject = target,
       .cause = fmt::format("{} probes matched, more than the limit of {}", count, limit),
       .remedy = fmt::format("select fewer with -e, or allow them with --max-probes {}", count)});
}

}  // namespace sdt
