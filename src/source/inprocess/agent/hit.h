// What happens at a hit.
#pragma once

#include "shared.h"

// `site` is the first stop at the address.
__attribute__((visibility("hidden"))) void handle_hit(const struct sdt_site* site,
                                                      uint64_t* registers);
// No hit may come afterwards.
__attribute__((visibility("hidden"))) void unmap_hit_memory(void);
