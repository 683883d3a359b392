#include "elf/debug_file.h"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>

#include "base/error.h"
#include "base/text.h"

namespace sdt {
namespace {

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

std::string real_directory(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
  const std::string_view whole = real ? real.get() : std::string_view(path);
  return std::string(whole.substr(0, whole.size() - base_name(whole).size()));
}

std::vector<std::string> debug_file_candidates(const ElfFile& file,
                                               const std::optional<DebugLink>& link) {
  const char* setting = std::getenv("SDT_DEBUG_PATH");
  const auto roots = split(setting != nullptr ? setting : "/usr/lib/debug", ':');
  std::vector<std::string> paths;
  if (const std::string id = file.build_id(); id.size() > 2) {
    for (const auto root : roots) {
      paths.push_back(fmt::format("{}/.build-id/{}/{}.debug", root, id.substr(0, 2), id.substr(2)));
    }
  }
  if (!link) return paths;
  const std::string directory = real_directory(file.path());
  paths.push_back(fmt::format("{}{}", directory, link->name));
  paths.push_back(fmt::format("{}.debug/{}", directory, link->name));
  for (const auto root : roots) paths.push_back(fmt::format("{}{}{}", root, directory, link->name));
  return paths;
}

// Symbols of another build, or from before a prelink, would put probes inside instructions.
bool is_debug_file_of(const ElfFile& debug, const ElfFile& file,
                      const std::optional<DebugLink>& link) {
  if (debug.id() == file.id() || debug.entry_point() != file.entry_point()) return false;
  const Section* text = file.find_section(".text");
  const Section* its_text = debug.find_section(".text");
  if (text != nullptr &&
      (its_text == nullptr || its_text->address != text->address || its_text->size != text->size)) {
    return false;
  }
  if (const std::string id = file.build_id(); !id.empty()) return debug.build_id() == id;
  return link && crc32_z(0, debug.bytes().data(), debug.bytes().size()) == link->checksum;
}

}  // namespace

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file) {
  const auto link = read_debug_link(file);
  for (const std::string& path : debug_file_candidates(file, link)) {
    if (access(path.c_str(), R_OK) != 0) continue;
    try {
      auto debug = std::make_unique<ElfFile>(path);
      if (is_debug_file_of(*debug, file, link)) return debug;
    } catch (const Error&) {
      continue;  // not an ELF file, so not the one that we want
    }
  }
  return nullptr;
}

}  // namespace sdt
