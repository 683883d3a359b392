// Where Go passes arguments and results, in the versions that use registers.
#pragma once

#include <vector>

#include "arch/processor.h"
#include "site/signature.h"
#include "site/typed_value.h"

namespace sdt {

// At a function's first instruction. A first result is placed as a first argument is, if it gets
// registers; `has_stack` false leaves those that get none without a place.
std::vector<TypedValue> place_go_values(const Processor& processor,
                                        const std::vector<TypeRef>& types, bool has_stack);

// Without DWARF. A string is Go's own, unless the next parameter is named as its length.
std::vector<Argument> place_go_signature(const Processor& processor, const Signature& signature);

}  // namespace sdt
