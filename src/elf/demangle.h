// The names of C++ and Rust as their programmers write them.
#pragma once

#include <string>
#include <string_view>

namespace sdt {

// `name` itself where it is not a mangled name, or one whose text would pass 64 KiB. Rust's older
// scheme is read as C++'s, which it imitates, so it keeps its hash.
std::string demangle(std::string_view name);

// "ns::f<int>" for "void ns::f<int>[abi:cxx11](int) const", and a Rust path without its hash. A
// suffix such as ".isra.0" stays.
std::string short_function_name(std::string_view name);

// "ns::f" for that.
std::string_view without_template_arguments(std::string_view short_name);

// The symbol that the compiler has copied to make `name`, as `f` for `f.isra.0`; else empty.
std::string_view copied_function(std::string_view name);

}  // namespace sdt
