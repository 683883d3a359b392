// A host on which no engine runs.
#pragma once

#include <stdint.h>

static inline uint64_t host_code_address_mask(void) { return UINT64_MAX; }
static inline int host_has_shadow_stacks(void) { return 0; }
