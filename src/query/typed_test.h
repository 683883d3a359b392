// A comparison of the filter, made exact for each kind of value.
#pragma once

#include "hit/program.h"
#include "query/filter.h"

namespace sdt {

hit_test compile_test(const Comparison& comparison);

// For a text that is known before any hit. The test must fit texts.
bool passes(const hit_test& test, std::string_view text);

}  // namespace sdt
