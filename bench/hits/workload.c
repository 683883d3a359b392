/* workload KIND THREADS HITS [PER_SECOND]: each thread fires HITS of one kind without a pause, or
 * at that rate. Prints the CPU nanoseconds a hit of the slowest thread, from its first hit to its
 * last, and the CPU seconds of the whole process.
 *
 * The marker is ours; with -DONE_BYTE it is SystemTap's, and with -DWITH_LTTNG a tracepoint. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../clock.h"

#if defined(WITH_LTTNG)
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_hit.h"
#define FIRE(name, id, size) lttng_ust_tracepoint(bench, hit, (long)(id), (long)(size))
#elif defined(ONE_BYTE)
#include <sys/sdt.h>
#define FIRE(name, id, size) DTRACE_PROBE2(bench, name, id, size)
#else
#include <sdt/probe.h>
#define FIRE(name, id, size) SDT_PROBE(bench, name, id, size)
#endif

enum { MAX_THREADS = 16, SIZES = 64, BATCH = 50000 };

static char* paths[SIZES];

/* One of a few, in no order that a branch predictor could learn. */
static long size_of(long id) { return (long)((unsigned long)id * 0x9e3779b97f4a7c15UL >> 58); }

static void fire_integers(long id, long end) {
  for (; id < end; ++id) FIRE(hit, id, size_of(id));
}

static void fire_strings(long id, long end) {
  for (; id < end; ++id) FIRE(text, id, paths[size_of(id)]);
}

static void fire_pairs(long id, long end) {
  for (; id < end; ++id) {
    FIRE(start, id, size_of(id));
    FIRE(done, id, size_of(id));
  }
}

__attribute__((noipa)) long timed(long id) { return size_of(id); }

static void make_calls(long id, long end) {
  for (; id < end; ++id) timed(id);
}

struct request {
  long id;
  struct {
    const char* name;
  } user;
};

__attribute__((noipa)) long handle(const struct request* req) { return req->id; }

static void handle_requests(long id, long end) {
  for (; id < end; ++id) handle(&(struct request){id, {paths[size_of(id)]}});
}

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noipa)) static long descend(long id, int depth) {
  if (depth == 0) FIRE(hit, id, size_of(id));
  const volatile long below = depth > 0 ? descend(id, depth - 1) : 0;
  return below;
}

/* Four stacks, of about 20 frames. */
static void fire_deep(long id, long end) {
  for (; id < end; ++id) descend(id, 15 + (int)(size_of(id) & 3));
}

/* One block in a hundred is never freed. */
static void allocate(long id, long end) {
  for (; id < end; ++id) {
    void* block = malloc(24 + size_of(id));
    FIRE(take, block, 24 + size_of(id));
    if (id % 100 == 0) continue; /* NOLINT(clang-analyzer-unix.Malloc) */
    FIRE(give, block, 0);
    free(block);
  }
}

static void read_clock(long id, long end) {
  struct timespec now;
  for (; id < end; ++id) clock_gettime(CLOCK_MONOTONIC, &now);
}

static void (*fire)(long id, long end);
static long hits;
static double per_second;

static void* work(void* cost) {
  const double begun = wall_seconds();
  const double start = cpu_nanoseconds();
  for (long id = 0; id < hits; id += BATCH) {
    const double ahead = per_second > 0 ? begun + (double)id / per_second - wall_seconds() : 0;
    if (ahead > 0) usleep((useconds_t)(ahead * 1e6));
    fire(id, id + BATCH < hits ? id + BATCH : hits);
  }
  *(double*)cost = (cpu_nanoseconds() - start) / (double)hits;
  return NULL;
}

int main(int count, char** words) {
  static const struct {
    const char* name;
    void (*fire)(long id, long end);
  } kinds[] = {{"integers", fire_integers}, {"strings", fire_strings},    {"pairs", fire_pairs},
               {"calls", make_calls},       {"deep", fire_deep},          {"leak", allocate},
               {"clock", read_clock},       {"requests", handle_requests}};
  if (count < 4) return 2;
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; ++i) {
    if (strcmp(words[1], kinds[i].name) == 0) fire = kinds[i].fire;
  }
  const long threads = strtol(words[2], NULL, 10);
  hits = strtol(words[3], NULL, 10);
  per_second = count > 4 ? strtod(words[4], NULL) : 0;
  if (!fire || threads < 1 || threads > MAX_THREADS) return 2;
  for (int i = 0; i < SIZES; ++i) {
    paths[i] = malloc(40);
    snprintf(paths[i], 40, "/api/v1/customers/%04d/orders", i);
  }
  pthread_t ids[MAX_THREADS];
  double costs[MAX_THREADS];
  double slowest = 0;
  for (long i = 0; i < threads; ++i) pthread_create(&ids[i], NULL, work, &costs[i]);
  for (long i = 0; i < threads; ++i) {
    pthread_join(ids[i], NULL);
    if (costs[i] > slowest) slowest = costs[i];
  }
  printf("workload %.2f %.4f\n", slowest, seconds_on(CLOCK_PROCESS_CPUTIME_ID));
  return 0;
}
