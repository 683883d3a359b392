// A provider file is read, or refused with a caret inside the line that is quoted.
#include <cstdint>
#include <cstdlib>

#include "base/byte_reader.h"
#include "base/error.h"
#include "signatures/provider_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    sdt::parse_provider_file(sdt::as_text({data, size}), "fuzz.d");
  } catch (const sdt::Error& error) {
    if (error.diagnosis().column > error.diagnosis().quote.size()) std::abort();
  }
  return 0;
}
