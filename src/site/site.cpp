#include "site/site.h"

namespace sdt {

std::string probe_name(const Site& site) {
  if (is_function_probe(site.kind)) return site.provider + ":" + site.function + ":" + site.name;
  return site.provider + ":" + site.name;
}

}  // namespace sdt
