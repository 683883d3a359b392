#include "site/site.h"

namespace sdt {

std::string probe_name(const Site& site) {
  if (is_function_probe(site.kind)) return site.provider + ":" + site.function + ":" + site.name;
  return site.provider + ":" + site.name;
}

std::optional<std::string> duration_caveat(const Site& site) {
  if (site.kind != SiteKind::exit) return std::nullopt;
  if (site.in_function.is_go) {
    return "durations may be wrong: calls are paired by thread and stack, and a goroutine can "
           "change both; trust them only for calls that neither block nor grow the stack";
  }
  if (!site.in_function.is_tail_call) return std::nullopt;
  return "a call that ends in a tail call is timed only up to that jump; time the function that it "
         "jumps to as well";
}

}  // namespace sdt
