// Seeded random C++ programs, full of SystemTap's one-byte markers.
#pragma once

#include <cstdint>
#include <string>

namespace sdt::test {

// The source of `extern "C" int run()`, which prints a checksum of its work. The markers are
// random:m0, random:m1 and so on.
//
// Counting beside a marker would change the very code that is under test. So with -DCOUNT_HITS the
// same source has counters in place of the markers, and also prints "random:mN HITS" for each one
// that was hit.
std::string random_program(std::uint32_t seed);

}  // namespace sdt::test
