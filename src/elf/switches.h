// A file's table of switches, as <sdt/switch.h> writes it.
#pragma once

#include <string>
#include <vector>

#include "elf/elf_file.h"
#include "site/site.h"

namespace sdt {

struct Switches {
  std::vector<Site> sites;            // of kind code_switch, in the order of the table
  std::vector<std::string> warnings;  // tables that could not be read
};

// A site's address is that of its NOP; where switches are plain flags, that of its flag.
Switches read_switches(const ElfFile& file);

// Whether a site from read_switches() is a flag in the file's data, and not a NOP in its code.
bool is_flag_switch(const ElfFile& file, const Site& site);

}  // namespace sdt
