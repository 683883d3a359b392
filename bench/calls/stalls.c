/* Sixteen threads call a hundred functions every half millisecond. For each line of input, prints
 * the longest time in seconds that one of them was late since the last line. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "../clock.h"

enum { THREADS = 16, PAUSE = 500 };

/* clang-format off */
#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define HUNDRED(X) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4) TEN(X, 5) \
                   TEN(X, 6) TEN(X, 7) TEN(X, 8) TEN(X, 9) TEN(X, 10)
/* clang-format on */
#define DEFINE(n) \
  __attribute__((noipa)) long step##n(long value) { return value * (n) + 1; }
#define CALL(n) step##n(n);

HUNDRED(DEFINE)

static _Atomic double longest[THREADS];

static void* work(void* own) {
  _Atomic double* record = own;
  for (double before = wall_seconds();;) {
    usleep(PAUSE);
    HUNDRED(CALL)
    const double now = wall_seconds();
    if (now - before > *record) *record = now - before;
    before = now;
  }
  return NULL;
}

int main(void) {
  pthread_t thread;
  for (int i = 0; i < THREADS; ++i) pthread_create(&thread, NULL, work, (void*)&longest[i]);
  while (getchar() != EOF) {
    double most = 0;
    usleep(20 * PAUSE);
    for (int i = 0; i < THREADS; ++i) {
      if (longest[i] > most) most = longest[i];
      longest[i] = 0;
    }
    printf("%f\n", most - PAUSE / 1e6);
    fflush(stdout);
  }
  return 0;
}
