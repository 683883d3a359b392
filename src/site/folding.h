// Markers that share an address, because the compiler or linker merged identical code.
#pragma once

#include <vector>

#include "site/site.h"

namespace sdt {

// Notes of one marker at one address become one site, without the arguments on which they differ.
// Different markers at one address stay, each with a warning.
void merge_folded_sites(std::vector<Site>& sites);

}  // namespace sdt
