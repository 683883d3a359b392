#include "rings.h"

#include <errno.h>
#include <sys/stat.h>

enum {
  FAULT_AROUND_BYTES = 65536,
  SUSPECTS_PER_CLAIM = 8,
  HITS_BETWEEN_SEARCHES = 16384,
  OWNER_RECORD_SIZE = sizeof(struct sdt_record) + 3 * sizeof(uint64_t),
};
#define NO_GENERATION UINT64_MAX

struct session session;
__thread struct writer writers[LEVELS] = {
    {.generation = NO_GENERATION}, {.generation = NO_GENERATION}, {.generation = NO_GENERATION}};

// What a child knows of its ancestors.
static struct process inherited;

static void meet_process(void) {
  struct process* process = session.process;
  uint64_t generation = __atomic_load_n(&process->generation, __ATOMIC_ACQUIRE);
  if (generation == 0) {
    struct stat status;
    status.st_ino = inherited.pid_namespace;
    SYSTEM_CALL(SYS_stat, "/proc/self/ns/pid", &status);
    process->pid_namespace = inherited.pid_namespace = status.st_ino;
    process->pid = SYSTEM_CALL(SYS_getpid);
    __atomic_compare_exchange_n(&process->generation, &generation, inherited.generation + 1, false,
                                __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  }
  inherited.generation = process->generation;
}

bool open_session(const struct sdt_geometry* geometry, int shared_fd, int lease_fd) {
  const size_t size = sizeof(struct sdt_shared) + sdt_chunk_bytes(geometry);
  struct sdt_shared* shared = map_memory(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, shared_fd);
  if (!shared) return false;
  session.lease = map_memory(0, PAGE_BYTES, PROT_READ, MAP_SHARED, lease_fd);
  session.process = map_scratch(PAGE_BYTES);
  if (!session.lease || !session.process ||
      SYSTEM_CALL(SYS_madvise, session.process, PAGE_BYTES, MADV_WIPEONFORK) != 0) {
    SYSTEM_CALL(SYS_munmap, shared, size);
    return false;
  }
  SYSTEM_CALL(SYS_madvise, shared, size, MADV_DONTDUMP);
  session.geometry = *geometry;
  session.chunks = (uint8_t*)(shared + 1);
  session.shared = shared;
  meet_process();
  return true;
}

static uint32_t slots_in_use(void) {
  const uint32_t used = __atomic_load_n(&session.shared->slots_used, __ATOMIC_RELAXED);
  return used < session.geometry.slot_count ? used : session.geometry.slot_count;
}

static bool is_in_our_namespace(const struct sdt_slot* slot) {
  return slot->pid_namespace == session.process->pid_namespace;
}

// The slot that this thread had before an exec.
static struct sdt_slot* former_slot(uint64_t owner, unsigned level) {
  for (uint32_t i = 0, used = slots_in_use(); i < used; ++i) {
    struct sdt_slot* slot = &session.shared->slots[i];
    if (slot->owner == owner && slot->level == level && is_in_our_namespace(slot)) return slot;
  }
  return NULL;
}

// A thread runs no code of ours as it ends, so those that come later look for what it left.
static struct sdt_slot* orphaned_slot(uint64_t owner, uint32_t tries) {
  const uint32_t used = slots_in_use();
  for (uint32_t i = 0; i < tries && i < used; ++i) {
    const uint32_t suspect = __atomic_fetch_add(&session.shared->next_suspect, 1, __ATOMIC_RELAXED);
    struct sdt_slot* slot = &session.shared->slots[suspect % used];
    uint64_t old = __atomic_load_n(&slot->owner, __ATOMIC_ACQUIRE);
    if (old != 0 && is_in_our_namespace(slot) &&
        SYSTEM_CALL(SYS_tgkill, old >> 32, (uint32_t)old, 0) == -ESRCH &&
        __atomic_compare_exchange_n(&slot->owner, &old, owner, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_RELAXED)) {
      return slot;
    }
  }
  return NULL;
}

static struct sdt_slot* fresh_slot(uint64_t owner) {
  if (slots_in_use() == session.geometry.slot_count) return NULL;
  const uint32_t index = __atomic_fetch_add(&session.shared->slots_used, 1, __ATOMIC_RELAXED);
  if (index >= session.geometry.slot_count) return NULL;
  struct sdt_slot* slot = &session.shared->slots[index];
  slot->pid_namespace = session.process->pid_namespace;
  __atomic_store_n(&slot->owner, owner, __ATOMIC_RELEASE);
  return slot;
}

static struct sdt_slot* find_slot(uint64_t owner, unsigned level) {
  struct sdt_slot* slot = former_slot(owner, level);
  if (!slot) slot = orphaned_slot(owner, SUSPECTS_PER_CLAIM);
  if (!slot) slot = fresh_slot(owner);
  if (!slot) slot = orphaned_slot(owner, SDT_MAX_SLOTS);
  return slot;
}

static uint64_t home_chunk(const struct writer* writer) {
  return session.geometry.pool_count + (writer->slot - session.shared->slots);
}

static void point_at(struct writer* writer, uint64_t position) {
  const uint64_t chunk_end = (position | (session.geometry.chunk_size - 1)) + 1;
  writer->cursor = session.chunks + position;
  writer->limit = session.chunks + chunk_end - sizeof(struct sdt_record);
}

// Goes on where the slot's last owner stopped.
static void resume_queue(struct writer* writer) {
  const uint64_t head = __atomic_load_n(&writer->slot->head, __ATOMIC_ACQUIRE);
  const uint32_t chunk_size = session.geometry.chunk_size;
  const bool is_sound = head != 0 && head % 8 == 0 && head < sdt_chunk_bytes(&session.geometry) &&
                        head % chunk_size <= chunk_size - sizeof(struct sdt_record);
  point_at(writer, is_sound ? head : home_chunk(writer) * chunk_size);
}

static bool claim_chunk_in(uint64_t word, uint64_t wanted, uint64_t* chunk) {
  uint64_t* free = &session.shared->free_chunks[word];
  // Each failure means that another writer took a bit; there are only so many.
  for (uint64_t bits; (bits = __atomic_load_n(free, __ATOMIC_RELAXED) & wanted) != 0;) {
    const uint64_t bit = bits & (0 - bits);
    *chunk = word * 64 + __builtin_ctzll(bits);
    if (__atomic_fetch_and(free, ~bit, __ATOMIC_ACQUIRE) & bit) return true;
    wanted &= ~bit;
  }
  return false;
}

// A write fault maps one page, but a read fault also maps its neighbours if the tracer has made
// them ready.
static void map_pages_of(const volatile uint8_t* chunk) {
  const uint32_t size = session.geometry.chunk_size;
  for (uint32_t offset = 0; offset < size; offset += FAULT_AROUND_BYTES) (void)chunk[offset];
  (void)chunk[size - 1];
}

bool take_chunk(struct writer* writer) {
  const uint64_t home = home_chunk(writer);
  uint64_t chunk = 0;
  bool found = claim_chunk_in(home / 64, UINT64_C(1) << home % 64, &chunk);
  // The lowest first: those are the pages that have been touched already.
  for (uint32_t word = 0; !found && word < session.geometry.pool_count / 64; ++word) {
    found = claim_chunk_in(word, UINT64_MAX, &chunk);
  }
  if (!found) {
    count_own(&writer->slot->dropped);
    writer->has_gap = true;
    writer->limit = writer->cursor;  // so that no smaller record slips in before the link
    return false;
  }
  *(struct sdt_record*)writer->cursor = (struct sdt_record){
      writer->has_gap ? SDT_TAG_LINK_AFTER_GAP : SDT_TAG_LINK, sizeof(struct sdt_record), chunk};
  writer->has_gap = false;
  point_at(writer, chunk * session.geometry.chunk_size);
  publish(writer, writer->cursor);
  map_pages_of(writer->cursor);
  return true;
}

static void write_owner(struct writer* writer, uint64_t owner, unsigned level) {
  struct sdt_record* record = (struct sdt_record*)writer->cursor;
  uint64_t* words = (uint64_t*)(record + 1);
  *record = (struct sdt_record){SDT_TAG_OWNER, OWNER_RECORD_SIZE, read_clock()};
  words[0] = owner;
  words[1] = session.process->pid_namespace;
  words[2] = level;
  publish(writer, words + 3);
}

bool claim_slot(struct writer* writer, unsigned level) {
  if (writer->hits_until_retry > 0) {
    --writer->hits_until_retry;
    count_shared(&session.shared->slotless);
    return false;
  }
  meet_process();
  const uint64_t pid = SYSTEM_CALL(SYS_getpid);
  writer->tid = SYSTEM_CALL(SYS_gettid);
  const uint64_t owner = pid << 32 | writer->tid;
  writer->slot = find_slot(owner, level);
  if (!writer->slot) {
    writer->hits_until_retry = HITS_BETWEEN_SEARCHES;
    count_shared(&session.shared->slotless);
    return false;
  }
  writer->slot->level = level;
  writer->counters = session.shared->counters[writer->slot - session.shared->slots];
  writer->has_gap = false;
  resume_queue(writer);
  if (writer->limit - writer->cursor < OWNER_RECORD_SIZE && !take_chunk(writer)) return false;
  write_owner(writer, owner, level);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (pid == session.process->pid) writer->generation = session.process->generation;
  return true;
}
