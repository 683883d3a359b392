// One function, and the probes wanted in it -> sites.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "catalog/function_names.h"
#include "code/body.h"
#include "site/signature.h"

namespace sdt {

// Where a return probe fires if its function ends in a tail call. Only sdt-trace can wait.
enum class Returns : bool { at_tail_calls, after_callees };

struct WantedProbes {
  NamedFunction named;
  Returns return_mode = Returns::at_tail_calls;
  bool entry = false;
  bool returns = false;
  bool all_instructions = false;
  std::set<LinkAddr> instructions;
  const Signature* entry_signature = nullptr;
  const Signature* return_signature = nullptr;
  bool insists_on_returns = false;  // they were asked for by name: say so if there are none
};

// "f" for the function's own part, then "f.cold", "f.cold.2", ...
std::string part_name(const std::string& function, std::size_t index);

// In the order entry, returns, instructions.
void make_function_sites(const Program& program, KernelAbilities kernel, const WantedProbes& wanted,
                         const std::function<void(Site&&)>& sink);

}  // namespace sdt
