// A file whose code comes in two editions, plain and instrumented.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "edition/call_sites.h"
#include "edition/elf_image.h"
#include "runtime/edition/twin_format.h"

namespace sdt {

// `file` with NOPs at `sites`, and its former code stored beside them.
std::string make_twin(const ElfImage& file, const std::vector<CallSite>& sites);

class Twin {
 public:
  static bool is_in(const ElfImage& file);
  static std::vector<std::string> edition_names();
  // Throws unless both editions are whole. `file` must outlive this object.
  explicit Twin(const ElfImage& file);

  [[nodiscard]] const sdt_twin_header& header() const { return header_; }
  // False once a tool has moved the stored edition off its page boundary.
  [[nodiscard]] bool can_be_mapped() const;
  // The whole file, starting in `edition`, and fit to be mapped.
  [[nodiscard]] std::string switched_to(std::size_t edition) const;

 private:
  const ElfImage& file_;
  std::size_t section_ = 0;
  sdt_twin_header header_{};
  std::uint64_t code_offset_ = 0;
};

}  // namespace sdt
