// Programs that run another by reading its code, as valgrind and qemu-user do. They take a uprobe's
// breakpoint for the program's own, and kill it. Only their own executable may be probed.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "process/modules.h"

namespace sdt::kernel {

// Each gives the name by which users know the translator, if it is one.
std::optional<std::string_view> translator_named(std::string_view file_or_thread);
std::optional<std::string_view> translator_running(Pid pid);
std::optional<std::string_view> translator_among(std::span<const Module> process);

// Those of a process's modules that may be probed.
std::span<const Module> native_modules(std::span<const Module> process);

}  // namespace sdt::kernel
