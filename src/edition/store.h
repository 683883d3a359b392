// The list of a file's CPU editions and their patches, as one section holds them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "edition/cpu.h"
#include "edition/envelope.h"

namespace sdt {

constexpr std::size_t kMostEditions = 32;
constexpr std::size_t kLongestEditionName = 63;

// Letters, digits and "-_.+", not starting with a dot: it also names a directory of the cache.
bool is_edition_name(std::string_view name);

struct StoredEdition {
  std::string name;
  CpuFeatures needs;
  std::uint64_t size = 0;  // as a file of its own
  // From the base to this edition. The base's leads back to it from the current edition, and is
  // empty while the base is current.
  std::string_view patch;
};

struct EditionStore {
  std::vector<StoredEdition> editions;  // the base comes first
  std::size_t current = 0;

  // The patches point into `section`, and are not checked yet.
  static EditionStore parse(std::string_view section, const std::string& path);
  [[nodiscard]] std::string serialize() const;

  [[nodiscard]] std::vector<std::string> names() const;
};

// The position of `wanted` in `names`; throws if the file at `path` has no such edition.
std::size_t edition_index(const std::vector<std::string>& names, std::string_view wanted,
                          const std::string& path);

}  // namespace sdt
