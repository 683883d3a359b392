// An expression is refused, with a column inside it, or compiles to a program that can be run.
#include <cstdint>
#include <cstdlib>

#include "base/byte_reader.h"
#include "base/error.h"
#include "query/made_up_sites.h"
#include "value/expression.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sdt;
  const std::string text(as_text({data, size}));
  try {
    parse_expression(text);
  } catch (const UsageError& error) {
    if (error.diagnosis().column > size) std::abort();
    return 0;
  }
  try {
    test::MadeUpRun run(
        {.answer = Question::Answer::totals, .keys = test::columns({text})},
        {test::made_up_marker("probe", {{"n", "int32"}, {"p", "ptr"}, {"s", "str"}})});
    run.hit(0, {test::number(-1), test::number(8), test::text("a 'b' 12")});
    run.take_totals();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
