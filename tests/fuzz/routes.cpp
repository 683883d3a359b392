// Whatever code stands around markers, it means the same once their routes are written.
#include <cstdio>
#include <cstdlib>

#include "source/inprocess/patching/route_oracle.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string fault = sdt::test::plan_and_check(sdt::test::make_up_code({data, size})).fault;
  if (fault.empty()) return 0;
  std::fprintf(stderr, "%s\n", fault.c_str());
  std::abort();
}
