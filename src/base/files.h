// Opening and reading files, with errors that name the file.
#pragma once

#include <sys/types.h>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"

namespace sdt {

// What a uprobe binds to: two paths are the same file exactly when these are equal.
struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  auto operator<=>(const FileId&) const = default;
};

FileId file_id(int fd);
std::optional<FileId> file_id_at(const std::string& path);

// "/proc/self/fd/N": names an open file whatever its real path holds, also once it is deleted.
std::string fd_path(int fd);

// Opens for reading. Refuses a directory, FIFO or device without opening it, so it never blocks.
UniqueFd open_regular_file(const std::string& path);

std::string read_file(const std::string& path);
// Empty, with errno set, where the file cannot be read.
std::optional<std::string> try_read_file(const std::string& path);

// False, with errno set, on failure.
[[nodiscard]] bool write_all(int fd, std::string_view bytes);

// The names in a directory, sorted. Empty, with errno set, where it cannot be read.
std::vector<std::string> directory_entries(const std::string& path);

// Absolute and free of symbolic links; `path` itself where there is no such file.
std::string real_path(const std::string& path);

std::string_view base_name(std::string_view path);

// What a link in /proc says, also of a file that is deleted or out of our sight; else empty.
std::string link_text(const std::string& path);

}  // namespace sdt
