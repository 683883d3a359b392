// Every question must get the same answer from each of these engines.
#include "commands/trace/traced_shop.h"

namespace sdt::test {

const TestedEngine kEngines[] = {
    {.name = "kernel", .needs_root = true},
    {.name = "inprocess"},
};

INSTANTIATE_TEST_SUITE_P(Each, Questions, testing::ValuesIn(kEngines),
                         [](const auto& each) { return each.param.name; });

}  // namespace sdt::test
