#include "report/short_names.h"

#include <array>
#include <set>

#include "elf/demangle.h"

namespace sdt {

ShortNames::ShortNames(const SiteTable& sites) {
  const auto forms_of = [](const Site& site) {
    const std::string_view own =
        site.in_function.short_name.empty() ? site.function : site.in_function.short_name;
    return std::array{without_template_arguments(own), own};
  };
  std::map<std::pair<std::string_view, std::string_view>, std::set<std::string_view>> functions;
  for (const SitePlan* plan : sites.all()) {
    if (plan->site.in_function.short_name.empty()) continue;
    for (const std::string_view form : forms_of(plan->site))
      functions[{plan->site.provider, form}].insert(plan->site.function);
  }
  for (const SitePlan* plan :
       functions.empty() ? std::span<const SitePlan* const>{} : sites.all()) {
    const Site& site = plan->site;
    const auto rivals = site.in_function.short_name.empty()
                            ? functions.find({site.provider, site.function})
                            : functions.end();
    if (rivals != functions.end()) rivals->second.insert(site.function);
  }
  for (const SitePlan* plan : sites.all()) {
    const Site& site = plan->site;
    if (site.in_function.short_name.empty()) continue;
    for (const std::string_view form : forms_of(site)) {
      if (functions[{site.provider, form}].size() == 1) {
        by_probe_.try_emplace(probe_name(site),
                              site.provider + ":" + std::string(form) + ":" + site.name);
      }
    }
  }
}

const std::string& ShortNames::of(const std::string& probe) const {
  const auto found = by_probe_.find(probe);
  return found != by_probe_.end() ? found->second : probe;
}

}  // namespace sdt
