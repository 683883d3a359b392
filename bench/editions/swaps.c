// Has 10,000 calls to `hook`, or with -DSWITCHES as many switches. It turns them on and off as
// often as its argument says, and prints the seconds that one change of all takes.
#include <sdt/edition.h>
#include <sdt/switch.h>
#include <stdlib.h>

#include "../clock.h"

static volatile long hits;

__attribute__((noinline)) void hook(void) { hits++; }

#ifdef SWITCHES
#define SITE \
  if (SDT_SWITCH(bench, site)) hook();
#define TURN(on) (sdt_switch_set("bench:site", on) >= 0)
#else
#define SITE hook();
#define TURN(on) (sdt_edition_swap((on) ? "instrumented" : "plain") == 0)
#endif

// clang-format off
#define TEN_SITES SITE SITE SITE SITE SITE SITE SITE SITE SITE SITE
#define FUNCTION(n) static void f##n(void) { TEN_SITES hits += 0; }
#define ENTRY(n) f##n,
#define TEN(m, n) m(n##0) m(n##1) m(n##2) m(n##3) m(n##4) m(n##5) m(n##6) m(n##7) m(n##8) m(n##9)
#define HUNDRED(m, n) TEN(m, n##0) TEN(m, n##1) TEN(m, n##2) TEN(m, n##3) TEN(m, n##4) \
                      TEN(m, n##5) TEN(m, n##6) TEN(m, n##7) TEN(m, n##8) TEN(m, n##9)
#define THOUSAND(m) HUNDRED(m, 0) HUNDRED(m, 1) HUNDRED(m, 2) HUNDRED(m, 3) HUNDRED(m, 4) \
                    HUNDRED(m, 5) HUNDRED(m, 6) HUNDRED(m, 7) HUNDRED(m, 8) HUNDRED(m, 9)
THOUSAND(FUNCTION)
static void (*const functions[])(void) = {THOUSAND(ENTRY)};
// clang-format on

int main(int argc, char** argv) {
  const long changes = argc > 1 ? atol(argv[1]) : 1;
  double total = 0;
  for (long i = 0; i < changes; i++) {
    const bool on = i % 2 == 0;
    const double start = cpu_seconds();
    if (!TURN(on)) return 1;
    total += cpu_seconds() - start;
    hits = 0;
    for (int f = 0; f < 1000; f++) functions[f]();
    if (hits != (on ? 10000 : 0)) return 1;
  }
  printf("%.9f\n", changes > 0 ? total / (double)changes : 0);
  return 0;
}
