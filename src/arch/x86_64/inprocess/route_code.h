// The code that routes lead to: copies of the moved instructions, with a stub for each point.
#pragma once

#include "arch/x86_64/inprocess/routes.h"
#include "source/inprocess/stub_area.h"

namespace sdt::inprocess {

// Each returns the change to the program that leads there.
CodeChange add_route(StubArea& area, const Route& route, LoadBias bias);
CodeChange add_wide_nop(StubArea& area, LinkAddr marker, LoadBias bias);

}  // namespace sdt::inprocess
