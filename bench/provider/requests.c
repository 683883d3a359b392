/* A server's inner loop: parse a request line, hash its key, update a table. Each request passes
 * MARKERS markers: 0, 1 or 2. Prints the CPU seconds a request took in the fastest pass, and a
 * checksum.
 */
#include <sdt/probe.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../clock.h"

enum { request_count = 4096, line_size = 64, slot_count = 8192, passes = 300 };

struct slot {
  char key[32];
  long total;
  int last_request;
};

static char requests[request_count][line_size];
static struct slot table[slot_count];

static struct slot* find(const char* key, size_t length) {
  uint32_t hash = 2166136261U;
  for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)key[i]) * 16777619U;
  for (;; hash++) {
    struct slot* slot = &table[hash % slot_count];
    if (slot->key[0] == '\0') memcpy(slot->key, key, length);
    if (memcmp(slot->key, key, length) == 0 && slot->key[length] == '\0') return slot;
  }
}

__attribute__((noinline)) static long serve(int id, const char* line) {
#if MARKERS >= 2
  SDT_PROBE(bench, request__start, id, line);
#endif
  const char* key = strchr(line, ' ') + 1;
  const size_t length = strcspn(key, " ");
  struct slot* slot = find(key, length);
  slot->total += strtol(key + length, NULL, 10);
  slot->last_request = id;
#if MARKERS >= 1
  SDT_PROBE(bench, request__done, id, length, slot->total);
#endif
  return slot->total;
}

int main(void) {
  for (int i = 0; i < request_count; i++) {
    snprintf(requests[i], line_size, "incr user:%d:visits %d", i * 7919 % 3001, i % 997);
  }
  long checksum = 0;
  double fastest = 1e9;
  for (int pass = 0; pass < passes; pass++) {
    const double start = cpu_seconds();
    for (int i = 0; i < request_count; i++) checksum += serve(i, requests[i]);
    const double elapsed = cpu_seconds() - start;
    if (elapsed < fastest) fastest = elapsed;
  }
  printf("%.12f %ld\n", fastest / request_count, checksum);
  return 0;
}
