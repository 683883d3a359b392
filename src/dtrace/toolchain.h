// Runs the C preprocessor and compiler that the environment names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/tooling.h"

namespace sdt {

// With $CPP, or else cpp. `flags` are -I, -D and -U.
std::string preprocess(const std::string& path, const std::vector<std::string>& flags);

// With $CC and $CFLAGS, or else cc. Returns the object file's bytes.
std::string compile_object(std::string_view source, const std::vector<std::string>& flags);

}  // namespace sdt
