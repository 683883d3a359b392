#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace sdt {
namespace {

const char* describe_file_type(mode_t mode) {
  if (S_ISDIR(mode)) return "a directory";
  if (S_ISFIFO(mode)) return "a FIFO";
  if (S_ISSOCK(mode)) return "a socket";
  return "a device";
}

Error not_regular(const std::string& path, mode_t mode) {
  return Error({.subject = path,
                .cause = fmt::format("is {}", describe_file_type(mode)),
                .remedy = "name a regular file"});
}

std::string temporary_beside(const std::string& path) {
  std::uint64_t nonce = 0;
  if (::getrandom(&nonce, sizeof nonce, 0) < 0) nonce = ::getpid();
  const auto directory = path.substr(0, path.size() - base_name(path).size());
  return fmt::format("{}.sdt-{:016x}.tmp", directory, nonce);
}

// chown clears the set-user-ID bit, so the mode comes second.
bool copy_owner_and_mode(int fd, const struct stat& from) {
  return ::fchown(fd, from.st_uid, from.st_gid) == 0 && ::fchmod(fd, from.st_mode & 07777) == 0;
}

// File capabilities, ACLs and security labels. Those that sign the old content stay behind.
bool copy_extended_attributes(int fd, const std::string& from) {
  std::string names(XATTR_LIST_MAX, '\0');
  names.resize(std::max<ssize_t>(::listxattr(from.c_str(), names.data(), names.size()), 0));
  std::string value(XATTR_SIZE_MAX, '\0');
  for (const std::string_view name : split(names, '\0')) {
    if (name.empty() || name == "security.ima" || name == "security.evm") continue;
    const ssize_t size = ::getxattr(from.c_str(), name.data(), value.data(), value.size());
    if (size < 0 || ::fsetxattr(fd, name.data(), value.data(), size, 0) != 0) return false;
  }
  return true;
}

// Past `ulimit -f`, the signal would end the process before it could clean up.
bool write_within_limit(int fd, std::string_view content) {
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  const bool is_written = write_all(fd, content);
  std::signal(SIGXFSZ, handler);
  return is_written;
}

}  // namespace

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

std::string fd_path(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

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

void replace_file(const std::string& path, std::string_view content, mode_t mode_if_new) {
  const std::string target = real_path(path);
  struct stat old {};
  const bool exists = ::stat(target.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) throw not_regular(path, old.st_mode);
  // Renaming would replace the link itself, which may be /dev/stdout.
  if (struct stat link{}; ::lstat(target.c_str(), &link) == 0 && S_ISLNK(link.st_mode)) {
    throw Error({.subject = path,
                 .cause = "is a symbolic link that leads to no file with a name",
                 .remedy = "name the file itself"});
  }

  const std::string temporary = temporary_beside(target);
  const UniqueFd fd(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                           exists ? 0600 : mode_if_new));
  if (!fd) throw system_error(path, "create a file in its directory", errno);
  const auto require = [&](bool done, std::string_view action) {
    if (done) return;
    const int code = errno;
    ::unlink(temporary.c_str());
    throw system_error(path, action, code);
  };
  require(write_within_limit(fd.get(), content) && ::fsync(fd.get()) == 0, "write it");
  require(!exists || copy_owner_and_mode(fd.get(), old), "keep its owner and mode");
  require(!exists || copy_extended_attributes(fd.get(), target), "keep its extended attributes");
  require(::rename(temporary.c_str(), target.c_str()) == 0, "replace it");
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

}  // namespace sdt
