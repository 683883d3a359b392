// The compressed difference between two editions of a file.
//
// A patch has two layers, so that it outlives `strip`. The first turns the loaded sections, which
// no strip changes, into the other edition without symbols. The second adds the symbols and debug
// information, and applies only while the file still has its own.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "edition/elf_image.h"
#include "edition/envelope.h"

namespace sdt {

constexpr std::uint64_t kLargestEdition = std::uint64_t{1} << 30;

std::string make_patch(const ElfImage& from, const ElfImage& to);

struct Patched {
  std::string image;
  bool lacks_symbols = false;  // because `from` was stripped
};
Patched apply_patch(const ElfImage& from, std::string_view patch, const StoredPart& where);

// Throws what apply_patch would for a damaged or newer patch, whatever it applies to.
void check_patch(std::string_view patch, const StoredPart& where);
// Throws what apply_patch would if the loaded bytes of `from` have changed.
void check_patch_applies(const ElfImage& from, std::string_view patch, const StoredPart& where);

// A whole object file, packed on its own.
std::string pack_object(std::string_view object);
std::string unpack_object(std::string_view packed, const StoredPart& where);

}  // namespace sdt
