// The C text that a provider file becomes.
#pragma once

#include <string>
#include <vector>

#include "signatures/provider_file.h"

namespace sdt {

// Each throws an Error where two probes would share a macro or a semaphore.

// PROVIDER_NAME(args...) and PROVIDER_NAME_ENABLED() for each probe. The header looks for ours in
// `include_directory`, if that is not empty, and then on the include path.
std::string generate_header(const std::vector<ProviderDeclaration>& providers,
                            const std::string& include_directory);

// The definitions of the semaphores that the header declares.
std::string generate_semaphores(const std::vector<ProviderDeclaration>& providers);

}  // namespace sdt
