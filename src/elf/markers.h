// The resolver: a file's SDT notes become sites with file offsets.
#pragma once

#include <string>
#include <vector>

#include "elf/elf_file.h"
#include "site/site.h"

namespace sdt {

struct Markers {
  std::vector<Site> sites;            // in the order of their notes
  bool prelinked = false;             // the file's addresses moved after its notes were written
  std::vector<std::string> warnings;  // notes that could not be read
};

Markers read_markers(const ElfFile& file);

}  // namespace sdt
