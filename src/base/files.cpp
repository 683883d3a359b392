#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "base/error.h"
#include "base/file_types.h"
#include "base/own_proc.h"

namespace sdt {

FileId file_id(int fd) {
  struct stat status {};
  if (::fstat(fd, &status) != 0) throw system_error(fd_path(fd), "examine it", errno);
  return {.device = status.st_dev, .inode = status.st_ino};
}

std::optional<FileId> file_id_at(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileId{.device = status.st_dev, .inode = status.st_ino};
}

std::string fd_path(int fd) {
  require_proc();
  return fmt::format("/proc/self/fd/{}", fd);
}

UniqueFd open_regular_file(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) throw system_error(path, "open it", errno);
  if (!S_ISREG(status.st_mode)) throw not_regular(path, status.st_mode);
  // O_NONBLOCK covers a FIFO that takes the file's place between the two calls.
  UniqueFd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!fd) throw system_error(path, "open it", errno);
  return fd;
}

std::optional<std::string> try_read_file(const std::string& path) {
  const UniqueFd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return std::nullopt;
  std::string content;
  std::array<char, 65536> block;
  for (;;) {
    const ssize_t count = ::read(fd.get(), block.data(), block.size());
    if (count == 0) return content;
    if (count > 0) {
      content.append(block.data(), count);
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
}

std::string read_file(const std::string& path) {
  if (auto content = try_read_file(path)) return std::move(*content);
  throw system_error(path, "read it", errno);
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

std::vector<std::string> directory_entries(const std::string& path) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(path.c_str()), &::closedir);
  if (!directory) return names;
  while (const dirent* entry = ::readdir(directory.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> real{};
  return ::realpath(path.c_str(), real.data()) != nullptr ? real.data() : path;
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string link_text(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::read_symlink(path, ignored);
}

}  // namespace sdt
