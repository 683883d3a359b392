// A comparison of the filter, made exact for one type of value, and its result.
#pragma once

#include <optional>

#include "query/event.h"
#include "query/filter.h"
#include "query/plan.h"

namespace sdt {

// None where the comparison makes no sense for the type. The test's field is left absent.
std::optional<Test> compile_test(const Comparison& comparison, Type type);

// `value` must have been read.
bool passes(const Test& test, const Value& value);

}  // namespace sdt
