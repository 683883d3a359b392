// Any bytes as .eh_frame, and as the table of handlers of each of its entries.
#include <cstdlib>

#include "elf/unwind_table.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sdt;
  const Bytes bytes(data, size);
  parse_landing_pads(bytes, {.start = LinkAddr{0x1000}, .size = 0x1000});
  for (const UnwindEntry& entry : parse_unwind_entries(bytes, LinkAddr{})) {
    if (entry.start + entry.size <= entry.start) std::abort();
    if (entry.handlers && raw(*entry.handlers) < size) {
      parse_landing_pads(bytes.subspan(raw(*entry.handlers)), entry);
    }
  }
  return 0;
}
