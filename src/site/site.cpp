#include "site/site.h"

namespace sdt {

std::string probe_name(const Site& site) {
  if (is_function_probe(site.kind)) return site.provider + ":" + site.function + ":" + site.name;
  return site.provider + ":" + site.name;
}

void release_source(Site& site) {
  site.surroundings.reset();
  for (Argument& argument : site.args) argument.source.reset();
}

std::string_view span_name(const Site& site) {
  return std::string_view(site.name).substr(0, site.name.rfind("__"));
}

}  // namespace sdt
