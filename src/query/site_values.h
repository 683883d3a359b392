// The values that a site has, by their names.
#pragma once

#include <compare>
#include <cstdint>
#include <string_view>
#include <vector>

#include "elf/elf_file.h"
#include "query/hit_program.h"
#include "query/recorded_sites.h"
#include "query/terms.h"
#include "site/site.h"

namespace sdt {

// Where a name's value comes from.
struct Field {
  enum class Source : std::uint8_t {
    absent,
    argument,  // of Site::args
    recorded,  // of RecordedSite::values, and no argument
    pid,
    tid,
    duration,
    stack,
    truth,  // `index` itself, as a boolean
    // The term in the slot `index`, which an earlier hit has fetched.
    during,
    entry,
  };
  Source source = Source::absent;
  std::uint8_t index = 0;
  auto operator<=>(const Field&) const = default;
};

// It has a file or comes from a recording.
struct SiteValues {
  const Site& site;
  std::uint8_t word_size = 8;
  const ElfFile* file = nullptr;
  std::uint64_t type_infos = 0;  // bit N: string argument N points at a std::type_info
  const RecordedSite* recorded = nullptr;
  const TermInfos* entry_terms = nullptr;  // at a return: what its call's entry has fetched

  [[nodiscard]] Field find(std::string_view name, Role role) const;
  // The same for a term, which may be lent.
  [[nodiscard]] Field find(const Terms& terms, std::size_t slot, Role role) const;
  // What its events show by default.
  [[nodiscard]] std::vector<Field> arguments() const;
  // All but the slot. The field must not be absent.
  [[nodiscard]] ValueInfo describe(Field field) const;
  // Why no hit will have it; empty if one may.
  [[nodiscard]] std::string obstacle(Field field) const;
  // The recorded value that gives it; null if there is none.
  [[nodiscard]] const ValueInfo* recorded_value(Field field) const;

 private:
  [[nodiscard]] Field find_own(std::string_view name) const;
};

}  // namespace sdt
