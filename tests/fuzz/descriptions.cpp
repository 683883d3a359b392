// Any text as the value of -e.
#include <cstdlib>

#include "base/byte_reader.h"
#include "base/error.h"
#include "site/description.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sdt;
  try {
    const Description description = parse_description(as_text({data, size}));
    match_marker(description, "shop", "check__out");
    matches_module(description, "/usr/lib/libshop.so.1", false);
    Site site{.args = {{.name = "a", .type = {Kind::integer, 4, true}, .location = Constant{7}},
                       {.name = "b", .location = Register{"di"}}}};
    if (description.signature) apply_signature(*description.signature, 8, site);
    if (site.args[0].name == site.args[1].name) std::abort();
  } catch (const UsageError& error) {
    if (error.diagnosis().column > size) std::abort();
  }
  return 0;
}
