#include "base/destination.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/random.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/file_types.h"
#include "base/files.h"
#include "base/text.h"

namespace sdt {
namespace {

constexpr int kMostLinks = 40;  // as in the kernel

UniqueFd open_place(int directory, const std::string& name, int flags = O_NOFOLLOW) {
  return UniqueFd(::openat(directory, name.c_str(), O_PATH | O_CLOEXEC | flags));
}

struct stat status_of(const UniqueFd& fd) {
  struct stat status {};
  ::fstat(fd.get(), &status);
  return status;
}

// A user namespace shows root under another number.
bool is_us_or_root(uid_t owner) {
  return owner == ::geteuid() || owner == 0 || owner == status_of(open_place(AT_FDCWD, "/")).st_uid;
}

bool is_in_proc(const UniqueFd& fd) {
  struct statfs system {};
  return ::fstatfs(fd.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

// Root doubts every other user's link. Others doubt those that fs.protected_symlinks would.
bool is_doubtful_link(const struct stat& link, const struct stat& directory) {
  const bool is_public = (directory.st_mode & S_ISVTX) != 0 && (directory.st_mode & S_IWOTH) != 0;
  return !is_us_or_root(link.st_uid) &&
         (::geteuid() == 0 || (is_public && link.st_uid != directory.st_uid));
}

std::string link_text(const UniqueFd& link) {
  std::string text(PATH_MAX, '\0');
  text.resize(std::max<ssize_t>(::readlinkat(link.get(), "", text.data(), text.size()), 0));
  return text;
}

// Puts the names in `path` on a stack, the first on top.
void push_names(std::string_view path, std::vector<std::string>& names) {
  if (path.ends_with('/')) names.emplace_back(".");
  const auto fields = split(path, '/');
  for (auto field = fields.rbegin(); field != fields.rend(); ++field) {
    if (!field->empty()) names.emplace_back(*field);
  }
  if (path.starts_with('/')) names.emplace_back("/");
}

std::string temporary_name() {
  std::uint64_t nonce = 0;
  if (::getrandom(&nonce, sizeof nonce, 0) < 0) nonce = ::getpid();
  return fmt::format(".sdt-{:016x}.tmp", nonce);
}

// chown clears the set-user-ID bit, so the mode comes second.
bool copy_owner_and_mode(int fd, const struct stat& from, bool may_run) {
  mode_t mode = from.st_mode & 07777;
  if (may_run && (mode & S_IXUSR) == 0) mode = (mode & 0777) | (mode & 0444) >> 2;
  return ::fchown(fd, from.st_uid, from.st_gid) == 0 && ::fchmod(fd, mode) == 0;
}

// File capabilities, ACLs and security labels. Those that sign the old content stay behind.
bool copy_extended_attributes(int fd, int from) {
  std::string names(XATTR_LIST_MAX, '\0');
  names.resize(std::max<ssize_t>(::flistxattr(from, names.data(), names.size()), 0));
  std::string value(XATTR_SIZE_MAX, '\0');
  for (const std::string_view name : split(names, '\0')) {
    if (name.empty() || name == "security.ima" || name == "security.evm") continue;
    const ssize_t size = ::fgetxattr(from, name.data(), value.data(), value.size());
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

Destination::Destination(std::string path) : path_(std::move(path)) { resolve(); }

void Destination::resolve() {
  std::vector<std::string> names;
  push_names(path_, names);
  if (names.empty()) throw system_error(path_, "create it", ENOENT);
  std::vector<std::pair<std::string, uid_t>> doubtful_links;
  bool has_other_root = false;
  UniqueFd place = open_place(AT_FDCWD, path_.starts_with('/') ? "/" : ".");
  for (int links = 0; !names.empty();) {
    directory_ = std::move(place);
    name_ = std::move(names.back());
    names.pop_back();
    place = open_place(directory_.get(), name_);
    if (!place && (errno != ENOENT || !names.empty()))
      throw system_error(path_, "create it", errno);
    const struct stat status = status_of(place);
    if (!S_ISLNK(status.st_mode)) continue;
    if (++links > kMostLinks) throw system_error(path_, "create it", ELOOP);
    if (is_doubtful_link(status, status_of(directory_))) {
      doubtful_links.emplace_back(name_, status.st_uid);
    }
    is_link_ |= names.empty();
    if (is_in_proc(place)) {
      // Only the kernel can follow these.
      is_descriptor_ = names.empty();
      has_other_root |= name_ == "root";
      place = open_place(directory_.get(), name_, 0);
      if (!place) throw system_error(path_, "create it", errno);
      continue;
    }
    const std::string text = link_text(place);
    if (has_other_root && text.starts_with('/')) {
      throw Error({.subject = path_,
                   .cause = fmt::format("the link {} leads out of that process's root", name_),
                   .remedy = "name the file itself"});
    }
    push_names(text, names);
    place = std::move(directory_);
  }
  if (place) status_ = status_of(place);

  // A link may lead to what its owner owns anyway.
  const uid_t owner = status_.value_or(status_of(directory_)).st_uid;
  for (const auto& [name, link_owner] : doubtful_links) {
    if (link_owner == owner) continue;
    throw Error({.subject = path_,
                 .cause = fmt::format("{} is a symbolic link of user {} to what is not that user's",
                                      name, link_owner),
                 .remedy = "remove the link, or name the file that it leads to"});
  }
}

// Without fs.protected_hardlinks, anyone can give any file a name in a directory of theirs.
void Destination::refuse_hard_link(const struct stat& file) const {
  const struct stat directory = status_of(directory_);
  const bool is_shared = (directory.st_mode & (S_IWGRP | S_IWOTH)) != 0;
  const bool is_foreign = !is_us_or_root(directory.st_uid) && directory.st_uid != file.st_uid;
  if (::geteuid() != 0 || file.st_nlink < 2 || is_descriptor_ || !(is_shared || is_foreign)) return;
  throw Error({.subject = path_,
               .cause = "has other hard links, and lies where another user could have put this one",
               .remedy = "remove it first, or name another file"});
}

void Destination::require_writable() const {
  if (is_descriptor_) return;
  if (status_ && S_ISDIR(status_->st_mode)) throw system_error(path_, "create it", EISDIR);
  if (::faccessat(directory_.get(), status_ ? name_.c_str() : ".", W_OK, AT_EACCESS) != 0) {
    throw system_error(path_, "create it", errno);
  }
}

UniqueFd Destination::open(int flags, std::optional<mode_t> mode) const {
  flags |= O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (is_descriptor_ ? 0 : O_NOFOLLOW);
  UniqueFd fd(::openat(directory_.get(), name_.c_str(), flags, mode.value_or(0666)));
  if (!fd) throw system_error(path_, "create it", errno);
  if (const struct stat file = status_of(fd); S_ISREG(file.st_mode)) {
    refuse_hard_link(file);
    if (mode && (file.st_mode & ALLPERMS & ~*mode) != 0 && ::fchmod(fd.get(), *mode) != 0) {
      throw system_error(path_, "keep others from reading it", errno, "name a new file");
    }
    if (::ftruncate(fd.get(), 0) != 0) throw system_error(path_, "empty it", errno);
  }
  return fd;
}

void Destination::replace(std::string_view content, mode_t mode_if_new) const {
  if (status_ && !S_ISREG(status_->st_mode)) throw not_regular(path_, status_->st_mode);
  if (is_descriptor_) {
    const std::string name = link_text(open_place(directory_.get(), name_));
    if (file_id_at(name) == FileId{status_->st_dev, status_->st_ino}) {
      return Destination(name).replace(content, mode_if_new);
    }
  }
  if (is_descriptor_ || (is_link_ && !status_)) {
    throw Error({.subject = path_,
                 .cause = "is a symbolic link that leads to no file with a name",
                 .remedy = "name the file itself"});
  }
  // The new file takes over the old one's privileges.
  if (status_ && (status_->st_mode & (S_ISUID | S_ISGID)) != 0) refuse_hard_link(*status_);
  const UniqueFd old(status_ ? ::openat(directory_.get(), name_.c_str(),
                                        O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
                             : -1);
  const std::string temporary = temporary_name();
  const UniqueFd fd(::openat(directory_.get(), temporary.c_str(),
                             O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                             status_ ? 0600 : mode_if_new));
  if (!fd) throw system_error(path_, "create a file in its directory", errno);
  const auto require = [&](bool done, std::string_view action) {
    if (done) return;
    const int code = errno;
    ::unlinkat(directory_.get(), temporary.c_str(), 0);
    throw system_error(path_, action, code);
  };
  require(write_within_limit(fd.get(), content) && ::fsync(fd.get()) == 0, "write it");
  require(!status_ || copy_owner_and_mode(fd.get(), *status_, (mode_if_new & S_IXUSR) != 0),
          "keep its owner and mode");
  require(!status_ || status_of(old).st_ino != status_->st_ino ||
              copy_extended_attributes(fd.get(), old.get()),
          "keep its extended attributes");
  require(::renameat(directory_.get(), temporary.c_str(), directory_.get(), name_.c_str()) == 0,
          "replace it");
}

}  // namespace sdt
