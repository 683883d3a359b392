// The resolver: a file's SDT notes become sites with file offsets.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "elf/elf_file.h"
#include "site/site.h"

namespace sdt {

// What the notes say of the file as a whole.
struct NoteFacts {
  bool prelinked = false;             // the file's addresses moved after its notes were written
  std::vector<std::string> warnings;  // notes that could not be read
};

struct Markers : NoteFacts {
  std::vector<Site> sites;
};

// Both give the sites in the order of their notes. The first holds none of them, which more than
// halves the time of a long listing.
NoteFacts for_each_marker(const ElfFile& file, const std::function<void(Site&&)>& sink);
Markers read_markers(const ElfFile& file);

}  // namespace sdt
