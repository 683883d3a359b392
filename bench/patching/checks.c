/* A loop of little but guarded log calls that are off. Built with as_switches.h. Prints the CPU
 * seconds a check took in the fastest pass. */
#include <sdt/probe.h>
#include <stdio.h>

#include "../clock.h"

enum { passes = 200, rounds = 50000, checks_a_round = 8 };

/* The empty statement stands for any store or call, after which a flag must be loaded again. */
#define CHECK(id)                 \
  SDT_PROBE(bench, check, id, 0); \
  __asm__ volatile("" : : : "memory")

__attribute__((noinline)) static void check_often(void) {
  for (int i = 0; i < rounds; i++) {
    CHECK(1);
    CHECK(2);
    CHECK(3);
    CHECK(4);
    CHECK(5);
    CHECK(6);
    CHECK(7);
    CHECK(8);
  }
}

int main(void) {
  double fastest = 1e9;
  for (int pass = 0; pass < passes; pass++) {
    const double start = cpu_seconds();
    check_often();
    const double elapsed = cpu_seconds() - start;
    if (elapsed < fastest) fastest = elapsed;
  }
  printf("%.15f\n", fastest / rounds / checks_a_round);
  return 0;
}
