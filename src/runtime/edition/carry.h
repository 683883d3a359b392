// What a swap does about code that has changed since it was mapped: a switch that is on is carried
// over, and any other change forbids the swap. It runs under the code lock.
#pragma once

#include "twin_file.h"

// Compares the twin's code, which is in edition `from`, with its file. If a switch is on, maps the
// other edition out of the way, turns it on there too, and leaves that mapping in `*staged`, also
// on failure. Returns 0 or a negative errno.
int sdt_twin_carry(const struct sdt_twin* twin, int from, unsigned char** staged);
