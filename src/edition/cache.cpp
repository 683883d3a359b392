// An entry is ROOT/<checksum of the file's path>/<edition>/root/<the file's whole path>. The path
// is repeated so that a program which looks beside itself, through $ORIGIN or /proc/self/exe, can
// be given links to its real neighbours. A new build replaces only the copy, so a process that
// still runs the former one keeps them.
#include "edition/cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include "base/destination.h"
#include "base/files.h"
#include "base/text.h"

namespace sdt {
namespace {

namespace fs = std::filesystem;

// Whoever can rename a directory on the way to the cache could choose what we run.
bool is_safe_from_others(const fs::path& directory) {
  struct stat top {};  // root's, which a user namespace shows under another number
  struct stat status {};
  if (::stat("/", &top) != 0 || ::lstat(directory.c_str(), &status) != 0) return false;
  return S_ISDIR(status.st_mode) &&
         (status.st_uid == ::geteuid() || status.st_uid == 0 || status.st_uid == top.st_uid) &&
         ((status.st_mode & (S_IWGRP | S_IWOTH)) == 0 || (status.st_mode & S_ISVTX) != 0);
}

// Returns its path without symbolic links. Creates nothing in a directory that is not safe.
std::optional<fs::path> make_private_directory(const fs::path& wanted) {
  std::error_code error;
  const fs::path path = fs::weakly_canonical(wanted.parent_path(), error) / wanted.filename();
  if (error) return std::nullopt;
  fs::path reached;
  for (const fs::path& name : path) {
    reached /= name;
    if (::access(reached.c_str(), F_OK) != 0) ::mkdir(reached.c_str(), 0700);
    if (!is_safe_from_others(reached)) return std::nullopt;
  }
  struct stat status {};
  const bool is_private = ::lstat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid() &&
                          (status.st_mode & 0777) == 0700 && ::access(path.c_str(), W_OK) == 0;
  return is_private ? std::optional(path) : std::nullopt;
}

std::string directory_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value == '/' ? value : "";
}

// A service's HOME may be missing, or be /.
bool is_own_directory(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && status.st_uid == ::geteuid();
}

fs::path cache_root() {
  const std::string cache = directory_in("XDG_CACHE_HOME");
  const std::string home = directory_in("HOME");
  const std::string temporary = directory_in("TMPDIR");
  std::vector<std::string> roots;
  if (!cache.empty()) roots.push_back(cache + "/sdt/editions");
  if (is_own_directory(home)) roots.push_back(home + "/.cache/sdt/editions");
  roots.push_back(
      fmt::format("{}/sdt-editions-{}", temporary.empty() ? "/tmp" : temporary, ::geteuid()));
  for (const std::string& root : roots) {
    if (const auto made = make_private_directory(root)) return *made;
  }
  throw Error(
      {.cause = fmt::format("found no cache that this user alone can change (tried {})",
                            join(roots, ", ")),
       .remedy = "set XDG_CACHE_HOME to a directory of your own, or use `sdt-edition apply`"});
}

// How many directories, from its own upwards, the program may look into.
int directories_seen(const ElfImage& file) {
  const std::string_view loaded = file.bytes().substr(0, file.loaded_size());
  int seen = 0;
  for (const std::string_view mark : {"$ORIGIN", "${ORIGIN}", "/proc/self/exe"}) {
    for (auto at = loaded.find(mark); at != std::string_view::npos;
         at = loaded.find(mark, at + 1)) {
      std::string_view rest = loaded.substr(at + mark.size());
      int depth = 1;
      while (consume(rest, "/..")) ++depth;
      seen = std::max({seen, depth, 2});
    }
  }
  return seen;
}

// The mirror carries the time of the real directory, so a change to either shows.
void link_neighbours(const fs::path& real, const fs::path& mirror) {
  struct stat wanted {};
  struct stat status {};
  if (::stat(real.c_str(), &wanted) != 0 || ::stat(mirror.c_str(), &status) != 0) return;
  if (status.st_mtim.tv_sec == wanted.st_mtim.tv_sec &&
      status.st_mtim.tv_nsec == wanted.st_mtim.tv_nsec) {
    return;
  }
  std::error_code ignored;
  for (const std::string& name : directory_entries(real)) {
    fs::create_symlink(real / name, mirror / name, ignored);
  }
  const std::array<timespec, 2> times = {timespec{.tv_nsec = UTIME_OMIT}, wanted.st_mtim};
  ::utimensat(AT_FDCWD, mirror.c_str(), times.data(), 0);
}

// Unlike the time of modification, that of the last change cannot be set back.
std::string version_of(const struct stat& status) {
  return fmt::format("{:x}-{:x}-{:x}.{:x} ", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

// Its record holds the versions of the original and the copy, then directories_seen(), which is
// kept because finding it out reads the whole program.
struct CacheEntry {
  fs::path copy;
  fs::path record;
  std::string original_version;

  [[nodiscard]] std::string versions() const {
    struct stat status {};
    ::lstat(copy.c_str(), &status);
    return original_version + version_of(status);
  }

  // Empty unless the copy is whole, and made from this version of the original.
  [[nodiscard]] std::optional<std::uint64_t> depth() const {
    const std::string text = try_read_file(record).value_or("");
    std::string_view rest = text;
    return consume(rest, versions()) ? parse_unsigned(rest) : std::nullopt;
  }

  void fill(const std::string& image, int depth) const {
    std::error_code error;
    fs::create_directories(copy.parent_path(), error);
    if (error) throw system_error(copy.parent_path(), "create it", error.value());
    // Where the copy was deleted, a link to the original can have taken its place.
    if (fs::is_symlink(copy, error)) fs::remove(copy);
    replace_file(copy, image, 0700);
    ::chmod(copy.c_str(), 0700);
    replace_file(record, versions() + std::to_string(depth));
  }
};

}  // namespace

std::string cached_edition(const ElfImage& file, int fd, const CpuEditions& editions,
                           std::size_t edition) {
  struct stat status {};
  if (::fstat(fd, &status) != 0) throw system_error(file.path(), "examine it", errno);
  const fs::path real = fs::canonical(file.path());
  const fs::path root = cache_root();
  const fs::path directory = root / fmt::format("{:08x}", checksum(real.native())) /
                             editions.store().editions[edition].name;
  const CacheEntry entry{.copy = directory / "root" / real.relative_path(),
                         .record = directory / "record",
                         .original_version = version_of(status)};

  auto known_depth = entry.depth();
  if (!known_depth) {
    // Of many that start at once, one makes the entry.
    const UniqueFd lock(::open(root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    ::flock(lock.get(), LOCK_EX);
    if (!entry.depth()) {
      editions.verify();
      entry.fill(editions.extract(edition).image, directories_seen(file));
    }
    known_depth = entry.depth();
  }
  auto depth = known_depth.value_or(0);
  for (fs::path from = real, to = entry.copy; depth > 0 && from.has_relative_path(); --depth) {
    from = from.parent_path();
    to = to.parent_path();
    link_neighbours(from, to);
  }
  return entry.copy;
}

}  // namespace sdt
