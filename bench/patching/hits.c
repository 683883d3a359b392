/* hits THREADS BURSTS HITS: each thread fires bursts of an event with two integers, all threads at
 * once, with pauses in which a tracer can catch up. The event is a marker or, with -DWITH_LTTNG, a
 * tracepoint. Prints the CPU nanoseconds a hit, by burst, of the slowest thread. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../clock.h"

#ifdef WITH_LTTNG
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_hit.h"
#define FIRE(id, size) lttng_ust_tracepoint(bench, hit, id, size)
#else
#include <sdt/probe.h>
#define FIRE(id, size) SDT_PROBE(bench, hit, id, size)
#endif

enum { MAX_THREADS = 16, MAX_BURSTS = 64, PAUSE_MICROSECONDS = 100000 };

static long bursts, hits;
static pthread_barrier_t together;
static double costs[MAX_THREADS][MAX_BURSTS];

static void* fire(void* own_costs) {
  const long count = hits;
  for (long burst = 0; burst < bursts; ++burst) {
    usleep(PAUSE_MICROSECONDS);
    pthread_barrier_wait(&together);
    const double start = cpu_nanoseconds();
    for (long id = 0; id < count; ++id) FIRE(id, burst);
    ((double*)own_costs)[burst] = (cpu_nanoseconds() - start) / (double)count;
  }
  return NULL;
}

int main(int count, char** words) {
  if (count != 4) return 2;
  const long threads = strtol(words[1], NULL, 10);
  bursts = strtol(words[2], NULL, 10);
  hits = strtol(words[3], NULL, 10);
  if (threads < 1 || threads > MAX_THREADS || bursts > MAX_BURSTS) return 2;
  pthread_t ids[MAX_THREADS];
  pthread_barrier_init(&together, NULL, threads);
  for (long i = 0; i < threads; ++i) pthread_create(&ids[i], NULL, fire, costs[i]);
  for (long i = 0; i < threads; ++i) pthread_join(ids[i], NULL);
  for (long burst = 0; burst < bursts; ++burst) {
    double slowest = 0;
    for (long i = 0; i < threads; ++i) {
      if (costs[i][burst] > slowest) slowest = costs[i][burst];
    }
    printf("%.3f\n", slowest);
  }
  return 0;
}
