#pragma once

#include <sys/stat.h>

#include <string>

#include "edition/cpu_editions.h"
#include "edition/twin.h"
#include "elf/elf_file.h"

namespace sdt {

// The file that a verb works on.
struct EditionInput {
  explicit EditionInput(const std::string& path) : file(path), image(as_text(file.bytes()), path) {
    ::fstat(file.fd(), &status);
  }

  [[nodiscard]] bool is_twin() const { return Twin::is_in(image); }
  [[nodiscard]] bool has_editions() const { return is_twin() || CpuEditions::are_in(image); }
  void require_editions() const {
    if (has_editions()) return;
    throw Error({.subject = image.path(),
                 .cause = "holds no editions",
                 .remedy = "make them with `sdt-edition build` or `sdt-edition twin`"});
  }

  ElfFile file;
  ElfImage image;
  struct stat status {};  // when it was opened
};

}  // namespace sdt
