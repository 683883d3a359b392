#include "slots.h"

#include <sys/stat.h>

#include "session.h"

enum { SUSPECTS_PER_CLAIM = 8 };

// What a child knows of its ancestors.
static struct {
  uint64_t generation;
  uint64_t pid_namespace;
} inherited;
// In a child, only the thread that called fork has this from its parent.
static THREAD_LOCAL uint32_t last_tid;

uint64_t namespace_at(const char* path, uint64_t otherwise) {
  struct stat status;
  return SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 ? status.st_ino : otherwise;
}

static uint64_t own_pid_namespace(void) {
  return namespace_at("/proc/self/ns/pid", LOAD(inherited.pid_namespace));
}

// glibc has the kernel store it there for each thread, and in the child of its fork().
static uint32_t tid_from_glibc(void) {
  const int32_t offset =
      HOST_GLIBC_TID_OFFSET != 0 ? HOST_GLIBC_TID_OFFSET : LOAD(session.tid_offset);
  return offset != 0 ? host_word_of_thread(offset) : 0;
}

static void meet_process(uint32_t pid) {
  struct process* process = session.process;
  const uint64_t generation = __atomic_add_fetch(&inherited.generation, 1, __ATOMIC_RELAXED);
  uint64_t none = 0;
  STORE(process->pid, pid);
  STORE(process->pid_namespace, own_pid_namespace());
  STORE(inherited.pid_namespace, LOAD(process->pid_namespace));
  __atomic_compare_exchange_n(&process->generation, &none, generation, false, __ATOMIC_ACQ_REL,
                              __ATOMIC_ACQUIRE);
}

// For a sandbox that forbids asking. It needs glibc, and thread-local storage.
static void infer_ids(bool is_new_process, long* pid, long* tid) {
  if (*tid <= 0) {
    *tid = tid_from_glibc();
    // A bare fork leaves the parent's there.
    if (is_new_process && *tid == last_tid) *tid = *pid;
  }
  if (*pid <= 0 && (last_tid != 0 || LOAD(inherited.generation) == 0)) *pid = *tid;
  if (*pid > 0 && *tid > 0) last_tid = *tid;
}

bool identify_thread(struct identity* identity) {
  const bool is_new_process = __atomic_load_n(&session.process->generation, __ATOMIC_ACQUIRE) == 0;
  long tid = SYSTEM_CALL(SYS_gettid);
  long pid = SYSTEM_CALL(SYS_getpid);
  if (pid <= 0 && !is_new_process) pid = (long)LOAD(session.process->pid);
  if (!session.places) infer_ids(is_new_process, &pid, &tid);
  if (pid <= 0 || tid <= 0) return false;
  if (is_new_process) meet_process(pid);
  *identity = (struct identity){pid, tid, LOAD(session.process->pid_namespace)};
  return true;
}

bool identify_sharer(struct identity* identity) {
  const long tid = SYSTEM_CALL(SYS_gettid);
  const long pid = SYSTEM_CALL(SYS_getpid);
  if (pid <= 0 || tid <= 0) return false;
  const bool is_parent = (uint64_t)pid == LOAD(session.process->pid);
  *identity = (struct identity){
      pid, tid, is_parent ? LOAD(session.process->pid_namespace) : own_pid_namespace()};
  return true;
}

static uint64_t owner_word(const struct identity* identity) {
  return (uint64_t)identity->pid << 32 | identity->tid;
}

static uint32_t slots_in_use(void) {
  return smaller(LOAD(session.shared->slots_used), session.geometry.slot_count);
}

struct sdt_slot* former_slot(const struct identity* identity, unsigned level) {
  for (uint32_t i = 0, used = slots_in_use(); i < used; ++i) {
    struct sdt_slot* slot = &session.shared->slots[i];
    if (LOAD(slot->owner) == owner_word(identity) && LOAD(slot->level) == level &&
        LOAD(slot->pid_namespace) == identity->pid_namespace) {
      return slot;
    }
  }
  return NULL;
}

// A thread runs no code of ours as it ends, so those that come later look for what it left.
static struct sdt_slot* orphaned_slot(const struct identity* identity, uint32_t tries) {
  const uint32_t used = slots_in_use();
  for (uint32_t i = 0; i < tries && i < used; ++i) {
    const uint32_t suspect = __atomic_fetch_add(&session.shared->next_suspect, 1, __ATOMIC_RELAXED);
    struct sdt_slot* slot = &session.shared->slots[suspect % used];
    uint64_t old = __atomic_load_n(&slot->owner, __ATOMIC_ACQUIRE);
    if (old != 0 && LOAD(slot->pid_namespace) == identity->pid_namespace &&
        SYSTEM_CALL(SYS_tgkill, old >> 32, (uint32_t)old, 0) == -ESRCH &&
        __atomic_compare_exchange_n(&slot->owner, &old, owner_word(identity), false,
                                    __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
      return slot;
    }
  }
  return NULL;
}

static struct sdt_slot* fresh_slot(const struct identity* identity) {
  if (slots_in_use() == session.geometry.slot_count) return NULL;
  const uint32_t index = __atomic_fetch_add(&session.shared->slots_used, 1, __ATOMIC_RELAXED);
  if (index >= session.geometry.slot_count) return NULL;
  struct sdt_slot* slot = &session.shared->slots[index];
  STORE(slot->pid_namespace, identity->pid_namespace);
  __atomic_store_n(&slot->owner, owner_word(identity), __ATOMIC_RELEASE);
  return slot;
}

struct sdt_slot* take_slot(const struct identity* identity, unsigned level) {
  struct sdt_slot* slot = former_slot(identity, level);
  if (!slot) slot = orphaned_slot(identity, SUSPECTS_PER_CLAIM);
  if (!slot) slot = fresh_slot(identity);
  if (!slot) slot = orphaned_slot(identity, SDT_MAX_SLOTS);
  if (!slot) return NULL;
  STORE(slot->level, level);
  STORE(slot->is_announced, false);
  STORE(slot->has_gap, false);
  STORE(slot->is_in_history, false);
  STORE(slot->is_held, false);
  STORE(slot->turn, (LOAD(slot->turn) | 1) + 1);
  return slot;
}
