// Where a process has loaded a file, as its mappings show.
#pragma once

#include <span>
#include <vector>

#include "process/mappings.h"
#include "process/modules.h"

namespace sdt {

class LoadLayout {
 public:
  // `own` are the file's private mappings among `all`, and both are in the order of addresses.
  LoadLayout(const ElfFile& file, std::span<const Mapping* const> own, std::span<const Mapping> all)
      : file_(file), own_(own), all_(all) {}

  // One for each time that it is loaded; none for a file that the program merely maps.
  [[nodiscard]] std::vector<LoadBias> biases() const;
  [[nodiscard]] std::vector<SwappedCode> swapped_code(LoadBias bias) const;
  [[nodiscard]] std::vector<MovedCode> moved_code(LoadBias bias) const;

 private:
  [[nodiscard]] bool is_loaded_at(LoadBias bias) const;
  [[nodiscard]] std::vector<LoadBias> biases_by(const Segment& anchor) const;

  const ElfFile& file_;
  std::span<const Mapping* const> own_;
  std::span<const Mapping> all_;
};

}  // namespace sdt
