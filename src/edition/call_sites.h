// Finds every call to some functions in a linked file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/address.h"
#include "edition/elf_image.h"

namespace sdt {

struct CallSite {
  LinkAddr address{};
  FileOffset offset{};
  std::uint8_t size = 0;
  bool is_tail_call = false;
};

struct CallSites {
  std::vector<CallSite> sites;  // by address; never empty
  std::vector<std::string> warnings;
};

// Throws if the code uses one of `functions` in any way but a plain call or tail call. What those
// functions call themselves is left out.
CallSites find_call_sites(const ElfImage& file, const std::vector<std::string>& functions);

}  // namespace sdt
