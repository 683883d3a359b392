#include "modules.h"

#include "protocol.h"
#include "system.h"

// A module, or a region of stubs that belongs to one.
struct holding {
  const void* dynamic;  // the module's dynamic section, which no other module has at the time
  uint64_t bias;
  void* region;  // null for the module itself
  size_t size;
};

static struct {
  struct holding* all;
  size_t count;
  size_t capacity;
  size_t first_new;
} holdings;

static bool hold(const void* dynamic, uint64_t bias, void* region, size_t size) {
  if (holdings.count == holdings.capacity) {
    const size_t old_bytes = holdings.capacity * sizeof(struct holding);
    const size_t bytes = old_bytes > 0 ? 2 * old_bytes : PAGE_BYTES;
    struct holding* larger = map_scratch(bytes);
    if (!larger) return false;
    copy_bytes(larger, holdings.all, old_bytes);
    if (old_bytes > 0) SYSTEM_CALL(SYS_munmap, holdings.all, old_bytes);
    holdings.all = larger;
    holdings.capacity = bytes / sizeof(struct holding);
  }
  holdings.all[holdings.count++] = (struct holding){dynamic, bias, region, size};
  return true;
}

// From glibc 2.35 the namespaces of dlmopen are chained to the first.
static const struct r_debug* next_namespace(const struct r_debug* space) {
  return space->r_version >= 2 ? *(const struct r_debug* const*)(space + 1) : NULL;
}

static bool is_loaded(const struct r_debug* loader, const void* dynamic) {
  for (const struct r_debug* space = loader; space; space = next_namespace(space)) {
    for (const struct link_map* map = space->r_map; map; map = map->l_next) {
      if (map->l_ld == dynamic) return true;
    }
  }
  return false;
}

static bool is_held(const void* dynamic) {
  for (size_t i = 0; i < holdings.count; ++i) {
    if (holdings.all[i].dynamic == dynamic) return true;
  }
  return false;
}

static void release_unloaded(const struct r_debug* loader) {
  size_t kept = 0;
  for (size_t i = 0; i < holdings.count; ++i) {
    const struct holding* holding = &holdings.all[i];
    if (is_loaded(loader, holding->dynamic)) {
      holdings.all[kept++] = *holding;
    } else if (holding->region) {
      SYSTEM_CALL(SYS_munmap, holding->region, holding->size);
    }
  }
  holdings.count = kept;
}

bool is_loader_in_state(const struct r_debug* loader, unsigned state) {
  for (const struct r_debug* space = loader; space; space = next_namespace(space)) {
    if (space->r_state == state) return true;
  }
  return false;
}

long update_modules(const struct r_debug* loader) {
  release_unloaded(loader);
  holdings.first_new = holdings.count;
  for (const struct r_debug* space = loader; space; space = next_namespace(space)) {
    for (const struct link_map* map = space->r_map; map; map = map->l_next) {
      if (map->l_ld && !is_held(map->l_ld) && !hold(map->l_ld, map->l_addr, NULL, 0)) return -1;
    }
  }
  return (long)(holdings.count - holdings.first_new);
}

void release_modules(void) {
  release_unloaded(NULL);
  if (holdings.capacity > 0) {
    SYSTEM_CALL(SYS_munmap, holdings.all, holdings.capacity * sizeof(struct holding));
  }
  holdings.capacity = 0;
}

uint64_t bias_of_new_module(size_t index) { return holdings.all[holdings.first_new + index].bias; }

bool tie_to_module(uint32_t index, void* region, size_t size) {
  if (index == SDT_NO_MODULE) return true;
  return hold(holdings.all[holdings.first_new + index].dynamic, 0, region, size);
}
