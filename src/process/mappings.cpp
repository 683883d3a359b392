#include "process/mappings.h"

#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>

#include "base/byte_reader.h"
#include "base/text.h"

namespace sdt {
namespace {

// "start-end perms offset major:minor inode   path"
Mapping parse_mapping(std::string_view line) {
  const auto number = [&](char separator, int base) {
    return parse_unsigned(take_field(line, separator), base).value_or(0);
  };
  Mapping mapping{.start = RuntimeAddr{number('-', 16)}, .end = RuntimeAddr{number(' ', 16)}};
  const std::string_view permissions = take_field(line, ' ');
  mapping.writable = permissions.find('w') != std::string_view::npos;
  mapping.executable = permissions.find('x') != std::string_view::npos;
  mapping.shared = permissions.ends_with('s');
  mapping.offset = FileOffset{number(' ', 16)};
  const auto device_major = number(':', 16);
  mapping.file.device = makedev(device_major, number(' ', 16));
  mapping.file.inode = number(' ', 10);
  mapping.path = line.substr(std::min(line.find_first_not_of(' '), line.size()));
  return mapping;
}

}  // namespace

std::vector<Mapping> parse_mappings(std::string_view maps) {
  std::vector<Mapping> mappings;
  while (!maps.empty()) mappings.push_back(parse_mapping(take_field(maps, '\n')));
  return mappings;
}

std::vector<Mapping> read_mappings(Pid pid) {
  const auto maps = try_read_file(live_proc_path(pid, "maps"));
  if (!maps) throw process_error(pid, "read its mappings", errno);
  // A zombie or a kernel thread.
  if (maps->empty()) throw process_error(pid, "read its mappings", ESRCH);
  return parse_mappings(*maps);
}

std::optional<RuntimeAddr> auxiliary_address(Pid pid, std::uint64_t type, std::uint8_t word_size) {
  const std::string vector = try_read_file(live_proc_path(pid, "auxv")).value_or("");
  for (ByteReader entries(as_bytes(vector)); entries.ok() && !entries.at_end();) {
    const std::uint64_t found = entries.number(word_size);
    const RuntimeAddr address{entries.number(word_size)};
    if (found == type && entries.ok()) return address;
  }
  return std::nullopt;
}

RuntimeAddr heap_start(Pid pid) {
  constexpr std::size_t kStartOfHeapField = 47;
  return RuntimeAddr{stat_field(pid, kStartOfHeapField).value_or(0)};
}

}  // namespace sdt
