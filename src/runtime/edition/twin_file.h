// The file behind a loaded twin. All of this runs under the code lock.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "twin_format.h"

struct sdt_twin {
  const ElfW(Phdr) * segment;  // the marked one, in the module's memory
  unsigned char* pages;        // what a swap maps anew
  size_t size;
  int fd;
  struct stat identity;
  struct sdt_twin_header header;
  off_t offsets[2];  // of `pages` in the file, by edition
  bool is_verified;  // its checksums hold, and it is the file that was loaded
};

// Null unless the module is a twin.
const ElfW(Phdr) * sdt_twin_segment(const struct dl_phdr_info* module);

// Each returns 0 or a negative errno, as sdt_edition_swap does.
// Opens the file, unless `twin` still holds it.
int sdt_twin_open(struct sdt_twin* twin, const struct dl_phdr_info* module);
// Reads both editions whole.
int sdt_twin_check_sums(const struct sdt_twin* twin);

bool sdt_twin_read(const struct sdt_twin* twin, void* into, size_t size, off_t offset);
void sdt_twin_close(struct sdt_twin* twin);
