// Small hot functions that gain from POPCNT, BMI and AVX2. With -DCLONES each is built for two
// CPUs through target_clones. With an argument, the program ends at once.
#include <stdint.h>
#include <stdio.h>

#ifdef CLONES
#define HOT __attribute__((target_clones("default", "arch=x86-64-v3")))
#else
#define HOT
#endif

enum { COUNT = 1024, WIDTH = 8, ROUNDS = 10000 };

static uint64_t prints[COUNT];
static uint32_t rows[COUNT][WIDTH];

HOT int distance(uint64_t a, uint64_t b) { return __builtin_popcountll(a ^ b); }

HOT uint64_t field(uint64_t value, int start) { return value >> (start & 31) & (value - 1); }

HOT void blend(uint32_t* restrict into, const uint32_t* restrict from) {
  for (int i = 0; i < WIDTH; i++) into[i] = into[i] * 3 + from[i];
}

int main(int argc, char** argv) {
  (void)argv;
  if (argc > 1) return 0;
  uint64_t sum = 0;
  for (int i = 0; i < COUNT; i++) rows[i][i % WIDTH] = prints[i] = i * 0x9e3779b97f4a7c15U;
  for (int round = 0; round < ROUNDS; round++) {
    for (int i = 0; i < COUNT; i++) {
      sum += field(prints[i], distance(prints[i], prints[round % COUNT]));
      blend(rows[i], rows[(i + COUNT / 2) % COUNT]);
    }
  }
  printf("%llu\n", (unsigned long long)sum + rows[0][0]);
  return 0;
}
