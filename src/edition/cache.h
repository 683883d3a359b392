// The per-user cache from which `sdt-edition run` starts an edition.
#pragma once

#include <string>

#include "edition/cpu_editions.h"

namespace sdt {

// The path of a file that is `edition` of `file`, which `fd` has open. Made if it is not there.
std::string cached_edition(const ElfImage& file, int fd, const CpuEditions& editions,
                           std::size_t edition);

}  // namespace sdt
