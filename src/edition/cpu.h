// Sets of CPU features: those that a compiler may use, and those that this machine has.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/edition/cpu_features.h"

namespace sdt {

struct CpuFeatures {
  std::array<unsigned, SDT_CPU_WORDS> words{};

  static CpuFeatures of_this_cpu();
  // From what `cc -dM -E` prints.
  static CpuFeatures of_macros(std::string_view definitions);
  // The macros there of vector extensions that are newer than we are.
  static std::vector<std::string> unknown_in(std::string_view definitions);

  [[nodiscard]] bool covers(const CpuFeatures& needed) const;
  [[nodiscard]] CpuFeatures without(const CpuFeatures& other) const;
  [[nodiscard]] int count() const;
  [[nodiscard]] std::vector<std::string> names() const;

  bool operator==(const CpuFeatures&) const = default;
};

}  // namespace sdt
