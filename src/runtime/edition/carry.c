#include "carry.h"

#include <errno.h>
#include <fcntl.h>
#include <sdt/detail/switch_table.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../code_copy.h"
#include "../lock.h"

// A wide NOP is five fixed bytes and five that it ignores, which in a switch are a jump.
static const unsigned char wide_nop[] = {0x66, 0x2e, 0x0f, 0x1f, 0x84};
enum { WIDE_NOP_SIZE = 10, SWITCH_JUMP = 0xe9, SWITCH_ON = 0xa9 };
enum { PAGES_AT_ONCE = 512 };

struct carry {
  const struct sdt_twin* twin;
  int from;
  unsigned char** staged;
  int copy;  // of the staged pages, once there is no other way to write them; else -1
};

static bool is_switch_on(const unsigned char* live, const unsigned char* original) {
  return live[0] == SWITCH_ON && memcmp(original, wide_nop, sizeof wide_nop) == 0 &&
         original[sizeof wide_nop] == SWITCH_JUMP;
}

// Tracers leave these bytes changed when they detach.
static bool is_ignored_by_nop(const unsigned char* live, const unsigned char* original,
                              size_t bytes_before) {
  for (size_t back = sizeof wide_nop; back < WIDE_NOP_SIZE && back <= bytes_before; back++) {
    if (memcmp(original - back, wide_nop, sizeof wide_nop) == 0 &&
        memcmp(live - back, wide_nop, sizeof wide_nop) == 0) {
      return true;
    }
  }
  return false;
}

static int carry_switch(struct carry* carry, size_t position) {
  const struct sdt_twin* twin = carry->twin;
  if (!*carry->staged) {
    void* staged = mmap(NULL, twin->size, PROT_READ | PROT_EXEC, MAP_PRIVATE, twin->fd,
                        twin->offsets[!carry->from]);
    if (staged == MAP_FAILED) return -errno;
    *carry->staged = staged;
  }
  unsigned char* site = *carry->staged + position;
  const unsigned char on = SWITCH_ON;
  if (twin->size - position < WIDE_NOP_SIZE || memcmp(site, wide_nop, sizeof wide_nop) != 0) {
    return -EBUSY;
  }
  if (carry->copy < 0) {
    if (sdt_write_code_(sdt_code_memory(), site, &on, 1) == 0) return 0;
    carry->copy =
        sdt_map_code_copy(*carry->staged, twin->size, twin->fd, twin->offsets[!carry->from]);
  }
  return carry->copy < 0 ? carry->copy : sdt_write_code_(carry->copy, site, &on, 1);
}

static int carry_page(struct carry* carry, size_t start) {
  // With a margin on both sides, for a NOP that lies across two pages.
  static unsigned char window[WIDE_NOP_SIZE + SDT_TWIN_PAGE + WIDE_NOP_SIZE];
  const struct sdt_twin* twin = carry->twin;
  const size_t before = start == 0 ? 0 : WIDE_NOP_SIZE;
  const size_t after = start + SDT_TWIN_PAGE == twin->size ? 0 : WIDE_NOP_SIZE;
  const unsigned char* live = twin->pages + start;
  unsigned char* original = window + WIDE_NOP_SIZE;
  if (!sdt_twin_read(twin, original - before, before + SDT_TWIN_PAGE + after,
                     twin->offsets[carry->from] + (off_t)(start - before))) {
    return -EBADMSG;
  }
  if (memcmp(live, original, SDT_TWIN_PAGE) == 0) return 0;
  for (size_t i = 0; i < SDT_TWIN_PAGE; i++) {
    if (live[i] == original[i] || is_ignored_by_nop(live + i, original + i, start + i)) continue;
    const int result =
        is_switch_on(live + i, original + i) ? carry_switch(carry, start + i) : -EBUSY;
    if (result != 0) return result;
  }
  return 0;
}

// A page that anyone has written to is a private copy, in memory or in swap.
static bool is_private_copy(uint64_t entry) {
  const bool is_present_or_swapped = entry >> 62 != 0;
  const bool is_of_file = (entry >> 61 & 1) != 0;
  return is_present_or_swapped && !is_of_file;
}

int sdt_twin_carry(const struct sdt_twin* twin, int from, unsigned char** staged) {
  static uint64_t entries[PAGES_AT_ONCE];
  struct carry carry = {.twin = twin, .from = from, .staged = staged, .copy = -1};
  // The page map spares reading the code. Without it, and the first time, all is compared.
  const int map = twin->is_verified ? open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC) : -1;
  const size_t pages = twin->size / SDT_TWIN_PAGE;
  int result = 0;
  for (size_t first = 0; first < pages && result == 0; first += PAGES_AT_ONCE) {
    const size_t count = pages - first < PAGES_AT_ONCE ? pages - first : PAGES_AT_ONCE;
    const size_t size = count * sizeof *entries;
    const off_t at = (off_t)(((uintptr_t)twin->pages / SDT_TWIN_PAGE + first) * sizeof *entries);
    const bool is_mapped = map >= 0 && pread(map, entries, size, at) == (ssize_t)size;
    for (size_t i = 0; i < count && result == 0; i++) {
      if (is_mapped && !is_private_copy(entries[i])) continue;
      result = carry_page(&carry, (first + i) * SDT_TWIN_PAGE);
    }
  }
  if (map >= 0) close(map);
  if (carry.copy >= 0) close(carry.copy);
  return result;
}
