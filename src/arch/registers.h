// The general registers of each architecture, by the names that assemblers give them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "arch/machine.h"
#include "site/formula.h"

namespace sdt {

// `name` comes without its `%`.
std::optional<Register> find_register(Machine machine, std::string_view name);

// Whether `name` is a floating-point or vector register, which the kernel does not give a probe.
bool is_vector_register(Machine machine, std::string_view name);

}  // namespace sdt
