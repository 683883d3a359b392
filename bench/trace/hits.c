/* Fires one marker N times. It prints when the first hit came, in seconds of CLOCK_MONOTONIC, and
 * the nanoseconds of its own CPU time that each later one took. */
#include <sdt/probe.h>
#include <stdio.h>
#include <stdlib.h>

#include "../clock.h"

int main(int argc, char** argv) {
  const long count = argc > 1 ? atol(argv[1]) : 1;
  double first_hit = 0;
  double start = 0;
  for (long index = 0; index < count; ++index) {
    const long triple = 3 * index;
    SDT_PROBE(bench, hit, index, triple);
    if (index > 0) continue;
    first_hit = wall_seconds();
    start = cpu_seconds();
  }
  const double elapsed = cpu_seconds() - start;
  printf("workload %.6f %.1f\n", first_hit, count > 1 ? elapsed * 1e9 / (double)(count - 1) : 0);
  return 0;
}
