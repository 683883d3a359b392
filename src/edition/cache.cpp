// An entry is ROOT/<checksum of the file's path>/<edition>/<the file's identity>/<its whole path>.
// The path is repeated so that a program which looks beside itself, through $ORIGIN or
// /proc/self/exe, can be given links to its real neighbours.
#include "edition/cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"

namespace sdt {
namespace {

namespace fs = std::filesystem;

// Whoever else can write to the cache could choose what we run.
bool make_private_directory(const fs::path& path) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  ::mkdir(path.c_str(), 0700);
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid() && (status.st_mode & 022) == 0 &&
         ::access(path.c_str(), W_OK) == 0;
}

std::string directory_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value == '/' ? value : "";
}

// Under sudo, HOME can be another user's.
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
    if (make_private_directory(root)) return root;
  }
  throw Error({.subject = roots.front(),
               .cause = "is not a directory that this user alone can write",
               .remedy = "set XDG_CACHE_HOME, or use `sdt-edition apply`"});
}

// A copy carries the time of its original, so a change to either shows.
bool is_stamped_like(const fs::path& copy, const struct stat& original) {
  struct stat status {};
  return ::stat(copy.c_str(), &status) == 0 && status.st_mtim.tv_sec == original.st_mtim.tv_sec &&
         status.st_mtim.tv_nsec == original.st_mtim.tv_nsec;
}

void stamp_like(const fs::path& copy, const struct stat& original) {
  const std::array<timespec, 2> times = {timespec{.tv_nsec = UTIME_OMIT}, original.st_mtim};
  ::utimensat(AT_FDCWD, copy.c_str(), times.data(), 0);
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

void link_neighbours(const fs::path& real, const fs::path& mirror) {
  struct stat status {};
  if (::stat(real.c_str(), &status) != 0 || is_stamped_like(mirror, status)) return;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(real, ignored)) {
    fs::create_symlink(entry.path(), mirror / entry.path().filename(), ignored);
  }
  stamp_like(mirror, status);
}

// Kept in the entry, since finding it out reads the whole program.
constexpr const char* kDepthFile = "depth";

void fill_entry(const fs::path& entry, const fs::path& copy, const ElfImage& file,
                const struct stat& original, const std::string& image) {
  std::error_code error;
  fs::remove_all(entry.parent_path(), error);  // older versions of the file
  fs::create_directories(copy.parent_path(), error);
  if (error) throw system_error(copy.parent_path(), "create it", error.value());
  replace_file(entry / kDepthFile, std::to_string(directories_seen(file)));
  replace_file(copy, image, 0700);
  stamp_like(copy, original);
}

}  // namespace

std::string cached_edition(const ElfImage& file, int fd, const CpuEditions& editions,
                           std::size_t edition) {
  struct stat status {};
  if (::fstat(fd, &status) != 0) throw system_error(file.path(), "examine it", errno);
  const fs::path real = fs::canonical(file.path());
  const fs::path root = cache_root();
  const fs::path entry = root / fmt::format("{:08x}", checksum(real.native())) /
                         editions.store().editions[edition].name /
                         fmt::format("{:x}-{:x}-{:x}.{:x}", status.st_ino, status.st_size,
                                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  const fs::path copy = entry / "root" / real.relative_path();

  if (!is_stamped_like(copy, status)) {
    // Of many that start at once, one makes the entry.
    const UniqueFd lock(::open(root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    ::flock(lock.get(), LOCK_EX);
    if (!is_stamped_like(copy, status)) {
      editions.verify();
      fill_entry(entry, copy, file, status, editions.extract(edition).image);
    }
  }
  auto depth = parse_unsigned(try_read_file(entry / kDepthFile).value_or("")).value_or(0);
  for (fs::path from = real, to = copy; depth > 0 && from.has_relative_path(); --depth) {
    from = from.parent_path();
    to = to.parent_path();
    link_neighbours(from, to);
  }
  return copy;
}

}  // namespace sdt
