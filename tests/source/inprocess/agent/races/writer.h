// The agent's hit path, on memory that the reader has mapped: the sanitizer goes by addresses.
#pragma once

#include <stdint.h>

#include "source/inprocess/agent/shared.h"

void start_writing(struct sdt_shared* shared, const struct sdt_geometry* geometry);
// A hit of site 0 with these two arguments.
void write_hit(uint64_t first, uint64_t second);
