// Function descriptions + a module -> sites.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "catalog/function_sites.h"
#include "process/modules.h"
#include "site/description.h"

namespace sdt {

// What has become of one description in the modules so far.
struct FunctionSearch {
  bool has_matched = false;
  std::vector<std::string> modules;  // the names of those that it does not cover
  bool has_seen_module = false;      // one that it covers
  std::vector<std::string> near_names;
  // A module has the function, but not that probe. Another module may still have both.
  std::optional<Diagnosis> refusal;

  void pass_over(const Module& module);
  // For a description that has matched nothing in `target`.
  [[nodiscard]] Error failure(const Description& description, const std::string& target) const;
};

struct FunctionQuery {
  const Description* description;
  FunctionSearch* search;
};

// Streams the sites that `queries`, which all cover `module`, select in it: each once, function by
// function. Throws at once, before any site, for a bad offset in a module that was named.
void select_function_probes(const Module& module, std::span<const FunctionQuery> queries,
                            Returns returns, KernelAbilities kernel,
                            const std::function<void(Site&&)>& sink);

}  // namespace sdt
