#include "carry.h"

#include <errno.h>
#include <fcntl.h>
#include <sdt/detail/switch_table.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../code_copy.h"
#include "../lock.h"

enum { PAGES_AT_ONCE = 512 };

struct carry {
  const struct sdt_twin* twin;
  int from;
  unsigned char** staged;
  int copy;  // of the staged pages, once there is no other way to write them; else -1
};

static bool is_switch_on(const unsigned char* live, const unsigned char* original) {
  return live[0] == SDT_WIDE_NOP_ON_ && SDT_IS_WIDE_NOP_(original, SDT_WIDE_NOP_OFF_) &&
         original[SDT_WIDE_NOP_JUMP_AT_] == SDT_WIDE_NOP_JUMP_;
}

// Tracers leave these bytes changed when they detach.
static bool is_ignored_by_nop(const unsigned char* live, const unsigned char* original,
                              size_t bytes_before) {
  for (size_t back = SDT_WIDE_NOP_JUMP_AT_; back < SDT_WIDE_NOP_SIZE_ && back <= bytes_before;
       back++) {
    if (SDT_IS_WIDE_NOP_(original - back, SDT_WIDE_NOP_OFF_) &&
        SDT_IS_WIDE_NOP_(live - back, SDT_WIDE_NOP_OFF_)) {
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
  const unsigned char on = SDT_WIDE_NOP_ON_;
  if (twin->size - position < SDT_WIDE_NOP_SIZE_ || !SDT_IS_WIDE_NOP_(site, SDT_WIDE_NOP_OFF_)) {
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
  static unsigned char window[SDT_WIDE_NOP_SIZE_ + SDT_TWIN_PAGE + SDT_WIDE_NOP_SIZE_];
  const struct sdt_twin* twin = carry->twin;
  const size_t before = start == 0 ? 0 : SDT_WIDE_NOP_SIZE_;
  const size_t after = start + SDT_TWIN_PAGE == twin->size ? 0 : SDT_WIDE_NOP_SIZE_;
  const unsigned char* live = twin->pages + start;
  unsigned char* original = window + SDT_WIDE_NOP_SIZE_;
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
