#include "windows.h"

#include "gate.h"
#include "session.h"

enum {
  // Under a limit on address space, the windows take at most this part of it.
  SHARE_OF_LIMIT = 16,
  FEWEST_WINDOWS = 6,
  // How many more threads a process is readied for, if it can map nothing later.
  SLOTS_AHEAD = 1024,
  HEAP_WINDOWS_AHEAD = 128,
  // A process at its limit looks only now and then whether that has changed.
  REFUSALS_BETWEEN_TRIES = 4096,
};

uint8_t* windows[SDT_MAX_WINDOWS];
static uint64_t windows_mapped;
static uint64_t address_space_limit = RLIM_INFINITY;
static int32_t refusals_left;

// Bytes.
static uint64_t room_left(void) {
  struct rlimit limit = {LOAD(address_space_limit), 0};
  SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_AS, 0, &limit);
  STORE(address_space_limit, limit.rlim_cur);
  const uint64_t share = limit.rlim_cur / SHARE_OF_LIMIT / SDT_WINDOW_SIZE;
  const uint64_t most = share > FEWEST_WINDOWS ? share : FEWEST_WINDOWS;
  return (most - smaller(most, LOAD(windows_mapped))) * SDT_WINDOW_SIZE;
}

// The agent keeps no descriptor of the file. But mremap with an old size of 0 maps it once more,
// from the same place on and for any length; cutting off the front then leaves a later part.
static uint8_t* map_without_descriptor(uint64_t offset, uint64_t longest_stride) {
  uint8_t* const header = (uint8_t*)session.shared;
  // A copy of a locked mapping is locked too, which would fill all that it spans.
  SYSTEM_CALL(SYS_munlock, header, HOST_LARGEST_PAGE);
  uint8_t* reached = header;
  while (offset > 0) {
    const uint64_t stride = smaller(offset, longest_stride);
    offset -= stride;
    const uint64_t kept = offset > 0 ? HOST_LARGEST_PAGE : SDT_WINDOW_SIZE;
    uint8_t* copy =
        address_or_null(SYSTEM_CALL(SYS_mremap, reached, 0, stride + kept, MREMAP_MAYMOVE));
    if (reached != header) SYSTEM_CALL(SYS_munmap, reached, HOST_LARGEST_PAGE);
    if (!copy) return NULL;
    SYSTEM_CALL(SYS_munmap, copy, stride);
    reached = copy + stride;
  }
  return reached;
}

static uint8_t* map_from_descriptor(int fd, uint64_t offset, size_t size, long* error) {
  const long result =
      SYSTEM_CALL(map_shared, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
  if (result >= 0) SYSTEM_CALL(keep_from_cores, result, size, MADV_DONTDUMP);
  if (result < 0 && error) *error = result;
  return address_or_null(result);
}

// `fd` is negative once the start-up is over.
static uint8_t* map_window(uint64_t index, int fd) {
  uint8_t* known = __atomic_load_n(&windows[index], __ATOMIC_ACQUIRE);
  if (known) return known;
  const uint64_t room = room_left();
  if (room == 0) return NULL;
  const uint64_t offset = sizeof(struct sdt_shared) + index * SDT_WINDOW_SIZE;
  uint8_t* window = fd >= 0 ? map_from_descriptor(fd, offset, SDT_WINDOW_SIZE, NULL)
                            : map_without_descriptor(offset, room);
  // Less may be left than our share.
  if (!window && fd < 0) window = map_without_descriptor(offset, SDT_WINDOW_SIZE);
  if (!window) return NULL;
  if (!__atomic_compare_exchange_n(&windows[index], &known, window, false, __ATOMIC_ACQ_REL,
                                   __ATOMIC_ACQUIRE)) {
    SYSTEM_CALL(SYS_munmap, window, SDT_WINDOW_SIZE);
    return known;
  }
  __atomic_fetch_add(&windows_mapped, 1, __ATOMIC_RELAXED);
  return window;
}

uint8_t* map_shared_byte(uint64_t offset) {
  const uint64_t index = offset / SDT_WINDOW_SIZE;
  uint8_t* window = __atomic_load_n(&windows[index], __ATOMIC_ACQUIRE);
  if (!window && __atomic_sub_fetch(&refusals_left, 1, __ATOMIC_RELAXED) < 0) {
    window = map_window(index, -1);
    STORE(refusals_left, window ? 0 : REFUSALS_BETWEEN_TRIES);
    if (!window) flag_trouble(SDT_TROUBLE_NO_ADDRESS_SPACE);
  }
  return window ? window + offset % SDT_WINDOW_SIZE : NULL;
}

static uint64_t windows_for(uint64_t bytes) {
  return (bytes + SDT_WINDOW_SIZE - 1) / SDT_WINDOW_SIZE;
}

// Of each part that the question uses, the first `count` windows. The parts take turns, so that
// each gets some under a limit.
static void map_first_windows(uint64_t count, int fd) {
  const struct sdt_geometry* geometry = &session.geometry;
  const uint64_t slots =
      smaller((uint64_t)LOAD(session.shared->slots_used) + SLOTS_AHEAD, geometry->slot_count);
  const uint64_t store = sdt_counter_bytes(geometry) / SDT_WINDOW_SIZE;
  const uint64_t chunks = sdt_chunks_at(geometry) / SDT_WINDOW_SIZE;
  const uint64_t pool = windows_for((uint64_t)geometry->pool_count * geometry->chunk_size);
  const uint64_t blocks = sdt_blocks_at(geometry) / SDT_WINDOW_SIZE;
  const uint64_t costs = sdt_costs_at(geometry) / SDT_WINDOW_SIZE;
  const uint64_t heap = store + geometry->store.heap_start / SDT_WINDOW_SIZE;
  const uint64_t heap_used = smaller(LOAD(session.shared->store.heap_used), UINT32_MAX);
  const struct {
    uint64_t first, count;
  } parts[] = {
      {0, windows_for(slots * geometry->counter_count * sizeof(uint64_t))},
      {chunks + pool, geometry->uses_queues ? windows_for(slots * geometry->chunk_size) : 0},
      {chunks, geometry->uses_queues ? pool : 0},
      {blocks, windows_for(sdt_blocks_for(geometry, slots) * geometry->block_size)},
      {costs, sdt_window_count(geometry) - costs},
      {heap, geometry->uses_heap
                 ? smaller(windows_for(heap_used) + HEAP_WINDOWS_AHEAD, chunks - heap)
                 : 0},
  };
  for (uint64_t question = 0; question < HIT_MAX_QUESTIONS; ++question) {
    if ((geometry->used_tables >> question & 1) && !map_window(store + question, fd)) return;
  }
  for (uint64_t i = 0; i < count; ++i) {
    for (size_t part = 0; part < sizeof parts / sizeof *parts; ++part) {
      if (i < parts[part].count && !map_window(parts[part].first + i, fd)) return;
    }
  }
}

void map_windows_ahead(void) {
  if (session.shared && tracer_is_alive()) map_first_windows(SDT_MAX_WINDOWS, -1);
}

// Not under valgrind, for one.
static bool can_map_without_descriptor(void) {
  void* copy = address_or_null(
      SYSTEM_CALL(SYS_mremap, session.shared, 0, HOST_LARGEST_PAGE, MREMAP_MAYMOVE));
  if (copy) SYSTEM_CALL(SYS_munmap, copy, HOST_LARGEST_PAGE);
  return copy != NULL;
}

long map_shared_memory(int fd) {
  long error = 0;
  session.shared = (void*)map_from_descriptor(fd, 0, sizeof(struct sdt_shared), &error);
  if (session.shared) map_first_windows(can_map_without_descriptor() ? 1 : SDT_MAX_WINDOWS, fd);
  return error;
}

void unmap_shared_memory(void) {
  struct sdt_shared* shared = session.shared;
  session.shared = NULL;
  for (size_t i = 0; i < SDT_MAX_WINDOWS; ++i) {
    if (windows[i]) SYSTEM_CALL(SYS_munmap, windows[i], SDT_WINDOW_SIZE);
    windows[i] = NULL;
  }
  if (shared) SYSTEM_CALL(SYS_munmap, shared, sizeof *shared);
}
