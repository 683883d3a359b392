// The registry has functions only by their demangled names, and their files may be gone.
#pragma once

#include <string>
#include <string_view>

namespace sdt {

// What short_function_name() makes of the symbol: "ns::f<int>" for "void ns::f<int>(int) const".
std::string shortened_function_name(std::string_view demangled);

}  // namespace sdt
