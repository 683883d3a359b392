// Reads the members of a static library, in the formats of GNU ar.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sdt {

struct ArchiveMember {
  std::string_view name;
  std::string_view bytes;  // empty in a thin archive, where the name is a path from its directory
};

bool is_archive(std::string_view bytes);
bool is_thin_archive(std::string_view bytes);

// In order, without the symbol index. They point into `bytes`. Throws if the archive is damaged.
std::vector<ArchiveMember> archive_members(std::string_view bytes, const std::string& path);

}  // namespace sdt
