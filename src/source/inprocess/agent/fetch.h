// Reading a hit's arguments, strings and stack into its record. A bad pointer never faults.
#pragma once

#include <stdint.h>

#include "shared.h"

static inline const struct sdt_step* steps_of(const struct sdt_recipe* recipe) {
  return (const struct sdt_step*)(recipe + 1);
}

// Fills in the record of a recipe that is not plain, from `out` on. Returns the record's end.
__attribute__((visibility("hidden"))) uint64_t* fetch_all(const struct sdt_recipe* recipe,
                                                          const uint64_t* registers, uint32_t tid,
                                                          uint64_t* out);
