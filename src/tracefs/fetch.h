// An argument in the language of uprobe_events.
#pragma once

#include <string>

#include "arch/machine.h"
#include "site/site.h"

namespace sdt {

struct Fetch {
  std::string expression;  // "%di" or "+8(%sp)"; empty where the argument must be left out
  std::string type;        // "s32", "string"
  std::string shortfall;   // why it is left out, or is less than its type promises
};

// `has_fixed_addresses`: the file is loaded where it was linked. `site` must have an offset.
Fetch make_fetch(const Site& site, const Argument& arg, Machine machine, bool has_fixed_addresses);

}  // namespace sdt
