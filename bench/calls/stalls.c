/* Sixteen threads call a hundred functions every half millisecond. For each line of input, prints
 * the longest time in seconds that one of them was late since the last line. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "../clock.h"

enum { THREADS = 16, PAUSE = 500 };

#define TEN(each, n)                                                                      \
  each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7) \
      each(n##8) each(n##9)
#define HUNDRED(each)                                                                        \
  TEN(each, 1)                                                                               \
  TEN(each, 2) TEN(each, 3) TEN(each, 4) TEN(each, 5) TEN(each, 6) TEN(each, 7) TEN(each, 8) \
      TEN(each, 9) TEN(each, 10)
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
