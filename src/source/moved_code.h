// Keeps the kernel's breakpoints out of functions whose instructions the in-process engine has
// moved. The kernel runs the file's instruction in place of a breakpoint, and would go on inside a
// jump.
#pragma once

#include <span>

#include "process/pid.h"
#include "query/site_table.h"

namespace sdt {

// The name of the memory that agents map for as long as such patches may be there.
constexpr const char* kSignOfMovedCode = "sdt-bulletin-for-functions";

bool has_sites_in_functions(const SiteTable& sites);

// Throws if one of these processes has such patches, and maps a file that has one of the sites.
void require_unmoved_code(std::span<const Pid> pids, const SiteTable& sites);

}  // namespace sdt
