// The functions that an IFUNC's resolver chooses between.
#pragma once

#include <vector>

#include "code/program.h"

namespace sdt {

struct Implementations {
  std::vector<const Function*> functions;  // by address
  bool may_be_elsewhere = false;           // the resolver looks a symbol up, as in the vDSO
};

// Reads the resolver, and never runs it: they are the functions whose addresses it takes.
Implementations find_implementations(const Program& program, const Function& resolver);

}  // namespace sdt
