/* Fires one marker N times. It prints when the first hit came, in seconds of CLOCK_MONOTONIC, and
 * the nanoseconds of its own CPU time that each later one took. */
#include <sdt/probe.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
  const long count = argc > 1 ? atol(argv[1]) : 1;
  double first_hit = 0;
  double start = 0;
  for (long index = 0; index < count; ++index) {
    const long triple = 3 * index;
    SDT_PROBE(bench, hit, index, triple);
    if (index > 0) continue;
    first_hit = seconds_on(CLOCK_MONOTONIC);
    start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
  }
  const double elapsed = seconds_on(CLOCK_THREAD_CPUTIME_ID) - start;
  printf("workload %.6f %.1f\n", first_hit, count > 1 ? elapsed * 1e9 / (double)(count - 1) : 0);
  return 0;
}
