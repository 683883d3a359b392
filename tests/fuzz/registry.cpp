// Any text as sdt-attach's record of its events.
#include "tracefs/registry.h"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sdt;
  try {
    const std::string text = format_registry(parse_registry(as_text({data, size}), "input"));
    if (format_registry(parse_registry(text, "input")) != text) std::abort();
  } catch (const Error&) {  // refusing is right
  }
  return 0;
}
