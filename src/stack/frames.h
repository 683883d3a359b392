// A call stack, named.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sdt {

struct StackFrame {
  std::string function;      // demangled; empty where unknown
  std::string module;        // the file's base name; empty where unknown
  std::uint64_t offset = 0;  // from the function's start; with none, the module's link address
  std::string source;        // "file.c:12"; empty where unknown
  bool operator==(const StackFrame&) const = default;
};

struct Stack {
  std::vector<StackFrame> frames;  // innermost first
  bool is_cut = false;             // the outermost frame was not reached
  bool operator==(const Stack&) const = default;
};

}  // namespace sdt
