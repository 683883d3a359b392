// The last way to change code: in a process that has dropped its privileges, and so cannot open its
// own memory, and in which no page may be writable and executable.
#pragma once

#include <stddef.h>
#include <sys/types.h>

// Maps a copy of whole pages over them, at once for all threads. `file` holds their original at
// `offset`. Returns a descriptor that writes to them as one of the process's memory would, or
// -EBUSY if a breakpoint lies there, or -EACCES.
int sdt_map_code_copy(unsigned char* pages, size_t size, int file, off_t offset);
