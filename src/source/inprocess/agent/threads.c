#include "threads.h"

enum { PLACES_TRIED = 8 };
#define BEING_CLAIMED UINT32_MAX

THREAD_LOCAL struct thread own_thread = {.writers = {{.generation = NO_GENERATION},
                                                     {.generation = NO_GENERATION},
                                                     {.generation = NO_GENERATION}}};

bool find_tid_offset(long tid) {
  static const int32_t offsets[] = {HOST_TID_OFFSETS};
  for (size_t i = 0; i < sizeof offsets / sizeof *offsets && LOAD(session.tid_offset) == 0; ++i) {
    if (test_page((uintptr_t)__builtin_thread_pointer() + offsets[i]) == 0 &&
        host_word_of_thread(offsets[i]) == tid) {
      STORE(session.tid_offset, offsets[i]);
    }
  }
  return LOAD(session.tid_offset) != 0;
}

static bool claim_place(struct thread* place, uint32_t former, uint32_t tid) {
  if (!__atomic_compare_exchange_n(&place->tid, &former, BEING_CLAIMED, false, __ATOMIC_ACQUIRE,
                                   __ATOMIC_RELAXED)) {
    return false;
  }
  place->sharers = 0;
  for (unsigned level = 0; level < LEVELS; ++level) {
    place->writers[level] = (struct writer){.generation = NO_GENERATION};
  }
  __atomic_store_n(&place->tid, tid, __ATOMIC_RELEASE);
  return true;
}

// A thread runs no code of ours as it ends, so a later one takes its place over.
struct thread* find_place(void) {
  if (LOAD(session.tid_offset) == 0 && !find_tid_offset(SYSTEM_CALL(SYS_gettid))) return NULL;
  const uint32_t tid = host_word_of_thread(LOAD(session.tid_offset));
  if (tid == 0) return NULL;
  for (uint32_t i = 0; i < PLACES_TRIED; ++i) {
    if (LOAD(place_at(tid + i)->tid) == tid) return place_at(tid + i);
  }
  // To a child that shares the memory, all of its parent's threads would look dead.
  const bool can_judge = SYSTEM_CALL(SYS_gettid) == tid;
  const long pid = SYSTEM_CALL(SYS_getpid);
  for (uint32_t i = 0; i < PLACES_TRIED; ++i) {
    const uint32_t owner = LOAD(place_at(tid + i)->tid);
    const bool is_free =
        owner == 0 || (can_judge && SYSTEM_CALL(SYS_tgkill, pid, owner, 0) == -ESRCH);
    if (is_free && claim_place(place_at(tid + i), owner, tid)) return place_at(tid + i);
  }
  return NULL;
}

void count_sharers(int32_t change) {
  struct thread* thread = current_thread();
  if (!thread) return;
  __atomic_fetch_add(&thread->sharers, change, __ATOMIC_RELAXED);
  STORE(thread->writers[0].generation, NO_GENERATION);
}
