// The arguments of a function's entry and return probes.
#pragma once

#include <cstdint>

#include "catalog/call_facts.h"
#include "site/signature.h"

namespace sdt {

// As many as the engines can read at one site.
constexpr std::size_t kMostFunctionArguments = 24;

// The caveats of values that have no type.
constexpr std::string_view kRawArguments =
    "without DWARF, arguments are whole registers, so an int of -8 may show as 4294967288; give "
    "their types, as in f:entry(fd:int32, path:str)";
constexpr std::string_view kRawResult =
    "without DWARF, retval is a whole register, so an int of -1 may show as 4294967295; give its "
    "type, as in f:return(retval:int32)";

// The site's address and `in_function` must be set. With neither a prototype nor a signature, its
// arguments are the six integer registers.
void set_entry_arguments(const CallFacts& facts, const Signature* signature, Site& site);

// `offset`, and `retval` unless the function is known to return nothing.
void set_exit_arguments(const CallFacts& facts, const Signature* signature, Site& site);

}  // namespace sdt
