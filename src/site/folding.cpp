#include "site/folding.h"

#include <algorithm>
#include <tuple>

namespace sdt {
namespace {

void keep_common_arguments(Site& kept, const Site& twin) {
  for (std::size_t i = 0; i < kept.args.size(); ++i) {
    Argument& arg = kept.args[i];
    if (i >= twin.args.size() || arg.location != twin.args[i].location ||
        arg.type != twin.args[i].type) {
      arg.location = Unavailable{"sites with different operands were folded into one"};
    } else if (arg.name != twin.args[i].name || arg.written != twin.args[i].written) {
      arg.name.clear();
      arg.written.clear();
    }
  }
  complete_names(kept.args);
}

auto marker_of(const std::optional<Site>* site) {
  return std::tie((*site)->provider, (*site)->name);
}

}  // namespace

void merge_folded_sites(std::vector<std::optional<Site>*> sites) {
  std::erase_if(sites, [](const auto* site) { return (*site)->problem.has_value(); });
  std::stable_sort(sites.begin(), sites.end(),
                   [](const auto* a, const auto* b) { return marker_of(a) < marker_of(b); });
  std::vector<std::optional<Site>*> kept;
  for (auto* site : sites) {
    if (kept.empty() || marker_of(kept.back()) != marker_of(site)) {
      kept.push_back(site);
    } else {
      keep_common_arguments(**kept.back(), **site);
      site->reset();
    }
  }
  if (kept.size() < 2) return;
  for (auto* site : kept) {
    const Site& other = **(site == kept.front() ? kept.back() : kept.front());
    (*site)->warnings.push_back(
        "shares its address with " + probe_name(other) +
        ", so each also fires for the other; link without --icf to part them");
  }
}

}  // namespace sdt
