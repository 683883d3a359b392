// The records of an ELF note section.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/byte_reader.h"

namespace sdt {

class ElfFile;

struct Note {
  std::string_view owner;
  std::uint32_t type = 0;
  Bytes description;
  std::size_t position = 0;  // of the description, from the start of the section
};

struct Notes {
  std::vector<Note> notes;
  bool is_damaged = false;  // a record ran past the end; those before it are there
};

Notes parse_notes(Bytes section, bool big_endian, std::size_t alignment = 4);

// The notes of every section with this name.
Notes read_notes(const ElfFile& file, std::string_view section_name);

}  // namespace sdt
