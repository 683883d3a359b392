#include "dwarf/debug_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstdlib>
#include <set>

#include "base/messages.h"
#include "base/text.h"
#include "dwarf/debuginfod.h"
#include "dwarf/mini_debug_info.h"

namespace sdt {
namespace {

// A sparse file can be of any size, and its checksum would take as long.
constexpr std::uint64_t kMostBytesToCheck = std::uint64_t{8} << 30;
constexpr std::size_t kMostDwarfWarnings = 10;

struct DebugLink {
  std::string_view name;
  std::uint64_t checksum = 0;
};

std::optional<DebugLink> read_debug_link(const ElfFile& file) {
  const Section* section = file.find_section(".gnu_debuglink");
  if (section == nullptr) return std::nullopt;
  ByteReader reader(file.bytes(*section), file.machine().big_endian);
  DebugLink link{.name = reader.c_string()};
  reader.align(4);
  link.checksum = reader.number(4);
  if (!reader.ok() || link.name.find('/') != std::string_view::npos) return std::nullopt;
  return link;
}

std::vector<std::string_view> debug_roots() {
  const char* setting = std::getenv("SDT_DEBUG_PATH");
  return split(setting != nullptr ? setting : "/usr/lib/debug", ':');
}

std::vector<std::string> paths_by_build_id(const std::string& id) {
  std::vector<std::string> paths;
  if (id.size() <= 2) return paths;
  for (const auto root : debug_roots()) {
    paths.push_back(fmt::format("{}/.build-id/{}/{}.debug", root, id.substr(0, 2), id.substr(2)));
  }
  return paths;
}

struct Candidate {
  std::string path;
  UniqueFd place;  // of one under the target's root, which our own paths do not reach
};

// Each path here and then under the root of `file`. Not those that surely are not there, nor the
// file itself, whose link may hold its own name.
std::vector<Candidate> existing(const std::vector<std::string>& paths, const ElfFile& file) {
  std::vector<Candidate> found;
  for (const std::string& path : paths) {
    if (const auto id = file_id_at(path); id && id != file.id()) found.push_back({path});
    if (!file.root()) continue;
    open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    UniqueFd place(static_cast<int>(
        ::syscall(SYS_openat2, file.root()->get(), path.c_str(), &how, sizeof how)));
    if (place.get() >= 0 && file_id(place.get()) != file.id())
      found.push_back({path, std::move(place)});
  }
  return found;
}

std::vector<Candidate> debug_file_candidates(const ElfFile& file,
                                             const std::optional<DebugLink>& link) {
  std::vector<std::string> paths = paths_by_build_id(file.build_id());
  if (link) {
    const std::string directory = real_directory(file.path());
    paths.push_back(fmt::format("{}{}", directory, link->name));
    paths.push_back(fmt::format("{}.debug/{}", directory, link->name));
    for (const auto root : debug_roots()) {
      paths.push_back(fmt::format("{}{}{}", root, directory, link->name));
    }
  }
  if (const auto downloaded = downloaded_debug_file(file.build_id())) paths.push_back(*downloaded);
  return existing(paths, file);
}

// Symbols of another build, or from before a prelink, would put probes inside instructions.
bool is_debug_file_of(const ElfFile& debug, const ElfFile& file,
                      const std::optional<DebugLink>& link) {
  if (debug.entry_point() != file.entry_point()) return false;
  const Section* text = file.find_section(".text");
  const Section* its_text = debug.find_section(".text");
  if (text != nullptr &&
      (its_text == nullptr || its_text->address != text->address || its_text->size != text->size)) {
    return false;
  }
  if (const std::string id = file.build_id(); !id.empty()) return debug.build_id() == id;
  if (debug.bytes().size() > kMostBytesToCheck) {
    throw Error({.subject = debug.path(),
                 .cause = fmt::format("is too large for a checksum, at over {} GiB",
                                      kMostBytesToCheck >> 30)});
  }
  return link && crc32_z(0, debug.bytes().data(), debug.bytes().size()) == link->checksum;
}

// The first of `paths` that `belongs`, or null if there are no paths. Throws an Error about the
// first if none does.
std::unique_ptr<ElfFile> first_usable(const std::vector<Candidate>& paths, const ElfFile& file,
                                      const auto& belongs) {
  std::string cause;
  for (const auto& [path, place] : paths) {
    std::string fault = "belongs to another build";
    try {
      auto debug = std::make_unique<ElfFile>(
          open_regular_file(place.get() >= 0 ? fd_path(place.get()) : path), path, file.root());
      if (belongs(*debug)) return debug;
    } catch (const Error& error) {
      fault = error.diagnosis().cause;
    }
    if (cause.empty()) cause = fmt::format("{}: {}", path, fault);
  }
  if (cause.empty()) return nullptr;
  throw Error({.cause = cause, .remedy = "put a readable debug file of this build there"});
}

// Every file that a distribution strips has a link to a debug file, which few people install.
bool is_from_distribution(const ElfFile& file, const DebugLink& link) {
  const std::string id = file.build_id();
  if (id.size() > 2 && link.name.starts_with(id.substr(2))) return true;  // as Debian names them
  if (file.find_section(".gnu_debugdata") != nullptr) return true;
  const std::string directory = real_directory(file.path());
  for (const char* system : {"/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/", "/nix/store/"}) {
    if (directory.starts_with(system)) return !directory.starts_with("/usr/local/");
  }
  return false;
}

}  // namespace

bool has_dwarf(const ElfFile& file) {
  return file.find_section(".debug_info") != nullptr ||
         file.find_section(".zdebug_info") != nullptr;
}

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file) {
  const auto link = read_debug_link(file);
  try {
    auto found = first_usable(debug_file_candidates(file, link), file, [&](const ElfFile& debug) {
      return is_debug_file_of(debug, file, link);
    });
    return found || has_dwarf(file) ? std::move(found) : open_mini_debug_info(file);
  } catch (const Error& error) {
    if (!has_dwarf(file)) warn_of_unread_dwarf(file, error.diagnosis());
    return nullptr;
  }
}

bool fetch_debug_file(const ElfFile& file) {
  if (!has_debug_servers() || has_dwarf(file)) return false;
  const auto local = find_debug_file(file);
  return !(local && has_dwarf(*local)) && download_debug_file(file.build_id(), file.path());
}

std::optional<Diagnosis> missing_debug_file(const ElfFile& file) {
  const auto link = read_debug_link(file);
  if (has_dwarf(file) || !debug_file_candidates(file, link).empty()) return std::nullopt;
  if (const char* setting = std::getenv("SDT_DEBUG_PATH"); setting != nullptr && *setting != '\0') {
    std::vector<std::string> places = paths_by_build_id(file.build_id());
    places.resize(std::min<std::size_t>(places.size(), 1));
    if (link) places.push_back(real_directory(file.path()).append(link->name));
    return {{.cause = "SDT_DEBUG_PATH has no debug file for it",
             .remedy = places.empty() ? "it needs a build ID or a .gnu_debuglink to have one"
                                      : "put that at " + join(places, " or ")}};
  }
  if (!link || is_from_distribution(file, *link)) return std::nullopt;
  return {{.cause = fmt::format("its debug file {} is missing", link->name),
           .remedy = fmt::format("put it in {}", real_directory(file.path()))}};
}

std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& file, const std::string& name,
                                                Bytes build_id) {
  std::string id;
  for (const std::uint8_t byte : build_id.first(std::min<std::size_t>(build_id.size(), 64))) {
    id += fmt::format("{:02x}", byte);
  }
  std::vector<std::string> paths = paths_by_build_id(id);
  const std::string named = name.starts_with('/') ? name : real_directory(file.path()) + name;
  paths.push_back(named);
  // A debug package that was unpacked elsewhere.
  if (std::string_view rest = name; consume(rest, "/usr/lib/debug/")) {
    for (const auto root : debug_roots()) paths.push_back(fmt::format("{}/{}", root, rest));
  }
  if (downloaded_debug_file(file.build_id()) && existing(paths, file).empty()) {
    if (const auto downloaded = download_debug_file(id, named)) paths.push_back(*downloaded);
  }
  auto found = first_usable(existing(paths, file), file,
                            [&](const ElfFile& part) { return part.build_id() == id; });
  if (found) return found;
  throw Error({.cause = fmt::format("the part that dwz moved to {} is missing", named),
               .remedy = "install that file"});
}

void warn_of_unread_dwarf(const ElfFile& file, const Diagnosis& why) {
  static std::set<std::string> said;
  const Error text({file.path(), "its DWARF is not read: " + why.cause, why.remedy});
  if (said.size() > kMostDwarfWarnings || !said.insert(text.what()).second) return;
  warn(said.size() > kMostDwarfWarnings ? "further warnings about DWARF are not shown"
                                        : text.what());
}

std::string real_directory(const std::string& path) {
  const std::string whole = real_path(path);
  return whole.substr(0, whole.size() - base_name(whole).size());
}

}  // namespace sdt
