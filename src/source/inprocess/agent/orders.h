// Changing the program's memory: as the tracer orders, and back again once it has gone.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "shared.h"

#pragma GCC visibility push(hidden)

// Carries out a batch, and overwrites its beginning with the results. Returns their number.
size_t obey_orders(uint8_t* orders, size_t size);

// Runs at a hit, and only on the site that was hit, since no other is sure to be still mapped.
void undo_patch(const struct sdt_site* site);

#pragma GCC visibility pop
