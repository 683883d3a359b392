#include "edition/archive.h"

#include <ar.h>

#include <algorithm>
#include <cstddef>

#include "base/error.h"
#include "base/text.h"

namespace sdt {

bool is_thin_archive(std::string_view bytes) { return bytes.starts_with("!<thin>\n"); }

bool is_archive(std::string_view bytes) {
  return bytes.starts_with(ARMAG) || is_thin_archive(bytes);
}

std::vector<ArchiveMember> archive_members(std::string_view bytes, const std::string& path) {
  const auto require = [&](bool is_sound) {
    if (is_sound) return;
    throw Error({.subject = path,
                 .cause = "is a damaged static library",
                 .remedy = "make it again with ar"});
  };
  require(is_archive(bytes));
  const bool is_thin = is_thin_archive(bytes);
  bytes.remove_prefix(SARMAG);
  std::vector<ArchiveMember> members;
  std::string_view long_names;
  while (!bytes.empty()) {
    const auto header = bytes.substr(0, sizeof(ar_hdr));
    require(header.size() == sizeof(ar_hdr) && header.ends_with(ARFMAG));
    bytes.remove_prefix(header.size());
    auto name = trim(header.substr(0, sizeof ar_hdr::ar_name));
    const bool is_table = name == "/" || name == "//" || name == "/SYM64/";
    const auto size = is_thin && !is_table
                          ? 0
                          : parse_unsigned(trim(
                                header.substr(offsetof(ar_hdr, ar_size), sizeof ar_hdr::ar_size)));
    require(size && *size <= bytes.size());
    const auto content = bytes.substr(0, *size);
    bytes.remove_prefix(std::min<std::size_t>(*size + *size % 2, bytes.size()));

    if (name == "//") long_names = content;
    if (is_table) continue;
    if (consume(name, "/")) {
      // "/12" is an offset among the long names, and "/12:34" a member of the archive named there.
      const auto offset = parse_unsigned(name.substr(0, name.find_first_of(": ")));
      require(offset && *offset < long_names.size());
      name = long_names.substr(*offset, long_names.find('\n', *offset) - *offset);
    }
    if (name.ends_with('/')) name.remove_suffix(1);
    members.push_back({name, content});
  }
  return members;
}

}  // namespace sdt
