// A linked file with CPU editions: putting one together, and turning it into another edition.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edition/elf_image.h"
#include "edition/patch.h"
#include "edition/store.h"

namespace sdt {

class Progress;

constexpr std::string_view kEditionsSection = ".sdt.editions";
// Loaded, so every strip keeps it. It starts with the name of the edition that the file is.
constexpr std::string_view kIdentitySection = ".sdt.identity";

struct LinkedEdition {
  std::string name;
  CpuFeatures needs;
  std::string image;
};

// The first edition, with a patch for each of the others.
std::string combine_editions(std::vector<LinkedEdition> editions, const std::string& path,
                             Progress& progress);

class CpuEditions {
 public:
  static bool are_in(const ElfImage& file);
  // Reads only the list of editions. `file` must outlive this object.
  explicit CpuEditions(const ElfImage& file);

  [[nodiscard]] const EditionStore& store() const { return store_; }
  // The edition that uses the most of `cpu`; the later of two that use as much.
  [[nodiscard]] std::optional<std::size_t> best_for(const CpuFeatures& cpu) const;
  // Throws unless every patch is whole and fits the file.
  void verify() const;

  // One edition, without the others.
  [[nodiscard]] Patched extract(std::size_t edition) const;
  // The whole file, with `edition` as the current one.
  [[nodiscard]] Patched switched_to(std::size_t edition) const;

 private:
  [[nodiscard]] StoredPart patch_part(std::size_t edition) const;
  [[nodiscard]] Patched follow_patch(const Patched& from, std::size_t edition) const;
  [[nodiscard]] Patched base() const;

  const ElfImage& file_;
  EditionStore store_;
};

}  // namespace sdt
