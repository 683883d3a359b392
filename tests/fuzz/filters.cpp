// A filter is refused or leads only forward, and each of its tests can be compiled and run.
#include <cstdint>
#include <cstdlib>

#include "base/byte_reader.h"
#include "base/error.h"
#include "query/filter.h"
#include "query/typed_test.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sdt;
  const std::string_view text = as_text({data, size});
  try {
    const Filter filter = parse_filter(text);
    for (std::size_t i = 0; i < filter.branches.size(); ++i) {
      for (const std::size_t next : {filter.branches[i].on_true, filter.branches[i].on_false}) {
        if (next <= i || (next >= filter.branches.size() && next < Branch::kAccept)) std::abort();
      }
      const hit_test test = compile_test(filter.comparisons[i]);
      if (test.kinds[HIT_TEXT].op != HIT_TEST_MISFIT) passes(test, text);
    }
  } catch (const UsageError& error) {
    if (error.diagnosis().column > size) std::abort();
  }
  return 0;
}
