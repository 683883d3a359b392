// A bound on the memory that one kind of thing from one file may take. A small file can claim any
// amount: its tables may overlap, share one long name, or lie in holes.
#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"
#include "elf/elf_file.h"
#include "site/site.h"

namespace sdt {

class Budget {
 public:
  static constexpr std::uint64_t kBytes = 1 << 30;

  // `what` is a plural, as "symbols".
  Budget(const ElfFile& file, const char* what) : file_(file), what_(what) {}

  // Each throws an Error past the bound.
  void spend(std::uint64_t bytes) {
    if (bytes > left_) {
      throw Error({.subject = file_.path(),
                   .cause = std::string("its ") + what_ + " would take more than 1 GiB of memory",
                   .remedy = "select fewer probes, or check that the file is not damaged"});
    }
    left_ -= bytes;
  }

  void spend(const Site& site) {
    spend(sizeof site + site.provider.size() + site.name.size() + site.function.size() +
          site.in_function.body.size() + site.in_function.joins.size() * sizeof(Waypoint));
    for (const Argument& arg : site.args) spend(sizeof arg + arg.name.size() + arg.spec.size());
    for (const std::string& warning : site.warnings) spend(warning.size());
  }

 private:
  const ElfFile& file_;
  const char* what_;
  std::uint64_t left_ = kBytes;
};

}  // namespace sdt
