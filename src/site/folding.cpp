#include "site/folding.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace sdt {
namespace {

void keep_common_arguments(Site& kept, const Site& twin) {
  for (std::size_t i = 0; i < kept.args.size(); ++i) {
    Argument& arg = kept.args[i];
    if (i >= twin.args.size() || arg.location != twin.args[i].location ||
        arg.type != twin.args[i].type) {
      arg.location = Unavailable{"sites with different operands were folded into one"};
    }
  }
}

bool is_same_marker(const Site& a, const Site& b) {
  return a.provider == b.provider && a.name == b.name;
}

// `group` is the sites at one address, by name. Those merged into another lose their offset.
void merge_group(std::span<Site*> group) {
  Site* kept = nullptr;
  for (Site* site : group) {
    if (kept != nullptr && is_same_marker(*kept, *site)) {
      keep_common_arguments(*kept, *site);
      site->offset.reset();
      continue;
    }
    kept = site;
    const Site& other = *(is_same_marker(*site, *group.front()) ? group.back() : group.front());
    if (is_same_marker(*site, other)) continue;
    site->warnings.push_back("shares its address with " + probe_name(other) +
                             ", so each also fires for the other; link without --icf to part them");
  }
}

}  // namespace

void merge_folded_sites(std::vector<Site>& sites) {
  std::vector<Site*> live;
  live.reserve(sites.size());
  for (Site& site : sites) {
    if (!site.problem) live.push_back(&site);
  }
  const auto precedes = [](const Site* a, const Site* b) {
    return std::tie(a->address, a->provider, a->name) < std::tie(b->address, b->provider, b->name);
  };
  if (!std::is_sorted(live.begin(), live.end(), precedes)) {
    std::stable_sort(live.begin(), live.end(), precedes);
  }
  for (auto first = live.begin(); first != live.end();) {
    const auto end = std::find_if(
        first, live.end(), [&](const Site* site) { return site->address != (*first)->address; });
    if (end - first > 1) merge_group({first, end});
    first = end;
  }
  std::erase_if(sites, [](const Site& site) { return !site.problem && !site.offset; });
}

}  // namespace sdt
