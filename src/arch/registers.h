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

// The DWARF number of one of x86-64's general registers, or of its instruction pointer.
std::optional<std::uint8_t> dwarf_number(const Register& reg);

// All of one of x86-64's general registers, or the low half of a vector one.
Formula register_value(std::uint64_t dwarf_number);

// Whether `name` is a floating-point or vector register, which the kernel does not give a probe.
bool is_vector_register(Machine machine, std::string_view name);

}  // namespace sdt
