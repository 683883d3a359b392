// Sites that only DWARF knows of: source lines, and calls that were inlined.
#pragma once

#include <functional>

#include "catalog/function_names.h"
#include "site/description.h"

namespace sdt {

// What has become of one source position in the modules so far.
struct LineSearch {
  bool has_matched = false;
  bool is_in_executable = false;
  bool has_seen_dwarf = false;
  bool has_seen_file = false;
  int next_line = 0;

  [[nodiscard]] std::string remedy(const SourcePosition& position) const;
};

// One for each way in which control comes to the line. False if it has no code here.
bool make_line_sites(const Program& program, KernelAbilities kernel, const Description& description,
                     LineSearch& search, const std::function<void(Site&&)>& sink);

// `functions` are those that the description names, and have code of their own.
std::vector<Site> make_inlined_sites(const Program& program, KernelAbilities kernel,
                                     const Description& description,
                                     const std::vector<NamedFunction>& functions);

}  // namespace sdt
