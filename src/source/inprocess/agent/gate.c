#include "gate.h"

#include "session.h"

enum { MOST_PAUSES = 1 << 23 };

static struct process process_before_session;
struct session session = {.process = &process_before_session};

struct sdt_verdict verdict;
const struct sdt_call_row call_rows[SDT_CALL_COUNT] = {SDT_CALLS(SDT_CALL_ROW)};

void choose_clock(void) {
  STORE(session.reads_tsc, session.geometry.use_tsc && !is_any_forbidden(SDT_BIT(RDTSC)));
}

uint64_t forbid_calls(uint64_t calls) {
  // What cannot be given back is not taken.
  if (calls & SDT_BIT(SYS_close)) calls |= SDT_BIT(SYS_openat) | SDT_BIT(open_to_read);
  if (calls & SDT_BIT(SYS_munmap)) calls |= SDT_BIT(SYS_mremap);
  const uint64_t before = __atomic_fetch_or(&verdict.forbidden, calls, __ATOMIC_SEQ_CST);
  choose_clock();
  return calls & ~before;
}

void allow_calls(uint64_t calls) {
  __atomic_fetch_and(&verdict.forbidden, ~calls, __ATOMIC_SEQ_CST);
  choose_clock();
}

void await_calls_under_way(void) {
  for (unsigned left = MOST_PAUSES; left > 0; --left) {
    if (__atomic_load_n(&session.process->calls_under_way, __ATOMIC_SEQ_CST) <= 0) return;
    host_pause();
  }
}

// If the call kills the process, this stays behind and tells the tracer why it died.
static uint64_t* leave_trail(enum sdt_call call) {
  static uint64_t unseen;
  if (!session.shared) return &unseen;
  struct process* process = session.process;
  const uint64_t pid = LOAD(process->pid);
  const uint64_t hash = ((uintptr_t)__builtin_thread_pointer() + pid) * 0x9e3779b97f4a7c15U;
  uint64_t* trail = &session.shared->trails[(hash >> 32) % SDT_TRAILS].word;
  const uint64_t bit = UINT64_C(1) << call;
  const bool is_first = (LOAD(process->tried_calls) & bit) == 0;
  if (is_first) __atomic_fetch_or(&process->tried_calls, bit, __ATOMIC_RELAXED);
  STORE(*trail, pid << 32 | SDT_TRAIL_IN_CALL | (is_first ? SDT_TRAIL_FIRST : 0) | call);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  return trail;
}

static bool has_proved_fatal(enum sdt_call call) {
  return session.shared && (LOAD(session.shared->fatal_calls) >> call & 1) != 0;
}

long checked_call(enum sdt_call call, long a, long b, long c, long d, long e, long f) {
  if (is_any_forbidden(UINT64_C(1) << call) || has_proved_fatal(call)) return -EPERM;
  int64_t* under_way = &session.process->calls_under_way;
  long result = -EPERM;
  __atomic_fetch_add(under_way, 1, __ATOMIC_SEQ_CST);
  if (!is_any_forbidden(UINT64_C(1) << call)) {
    uint64_t* trail = leave_trail(call);
    result = unchecked_call(call_rows[call].number, a, b, c, d, e, f);
    STORE(*trail, 0);
  }
  __atomic_fetch_sub(under_way, 1, __ATOMIC_RELEASE);
  return result;
}

uint64_t read_clock_with_care(void) {
  if (has_proved_fatal(SDT_CALL_RDTSC)) STORE(session.reads_tsc, false);
  if (LOAD(session.reads_tsc)) {
    uint64_t* trail = leave_trail(SDT_CALL_RDTSC);
    const uint64_t ticks = host_ticks();
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    STORE(*trail, 0);
    return ticks;
  }
  int64_t time[2] = {0, 0};
  SYSTEM_CALL(SYS_clock_gettime, 1 /* CLOCK_MONOTONIC */, time);
  return SDT_IN_NANOSECONDS | (uint64_t)(time[0] * 1000000000 + time[1]);
}
