// The checks between selecting sites and attaching to them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catalog/selector.h"

namespace sdt {

constexpr std::uint64_t kDefaultMaxProbes = 10'000;

// Throws an Error for a file that this host's kernel does not run.
void require_native(const ElfFile& file);

// Drops the sites that have a problem, with a counted warning, and modules left without any.
// Returns how many remain; throws an Error if none does.
std::size_t keep_attachable(std::vector<ModuleSites>& selected, const std::string& target);

// Throws an Error that names --max-probes.
void require_within_limit(std::size_t count, std::optional<std::uint64_t> max_probes,
                          const std::string& target);

}  // namespace sdt
