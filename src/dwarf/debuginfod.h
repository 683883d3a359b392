// Debug files from the servers that DEBUGINFOD_URLS names.
#pragma once

#include <optional>
#include <string>

namespace sdt {

// Asks once for each build ID, with progress on a terminal, and warns of a failure.
// Gives the path in debuginfod's cache.
std::optional<std::string> download_debug_file(const std::string& build_id,
                                               const std::string& name);
// The same without asking: only what this run has downloaded.
std::optional<std::string> downloaded_debug_file(const std::string& build_id);

bool has_debug_servers();

}  // namespace sdt
