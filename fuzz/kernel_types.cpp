// Any bytes as the kernel's BTF.
#include "base/error.h"
#include "trace/kernel/kernel_offsets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    sdt::kernel::find_kernel_offsets({data, size});
  } catch (const sdt::Error&) {  // refusing is right
  }
  return 0;
}
