// Markers that share an address, because the compiler or linker merged identical code.
#pragma once

#include <optional>
#include <vector>

#include "site/site.h"

namespace sdt {

// Takes the sites at one address. Those of one marker become one, without the arguments on which
// they differ, and the others are emptied. Different markers stay, each with a warning.
void merge_folded_sites(std::vector<std::optional<Site>*> sites);

}  // namespace sdt
