#include "code_copy.h"

#include <errno.h>
#include <sdt/detail/switch_machine.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifndef SDT_SWITCH_SIZE_  // then no switch is code
#define SDT_SWITCH_UNIT_ 1
#define SDT_IS_BREAKPOINT_(code) ((void)(code), 0)
#endif

enum { SMALLEST_PAGE = 4096 };

// The kernel knows a uprobe by its file, so one that was copied would kill the process.
static int check_for_breakpoints(const unsigned char* copy, int file, off_t offset) {
  static unsigned char original[SMALLEST_PAGE];  // under the runtime's lock
  const ssize_t size = pread(file, original, sizeof original, offset);
  if (size < 0) return -EACCES;  // 0 where a large page goes on past the file
  for (ssize_t i = 0; i + SDT_SWITCH_UNIT_ <= size; i += SDT_SWITCH_UNIT_) {
    if (SDT_IS_BREAKPOINT_(copy + i) && !SDT_IS_BREAKPOINT_(original + i)) return -EBUSY;
  }
  return 0;
}

// Each byte's offset in the copy is its address.
static int fill_and_map(int copy, unsigned char* pages, size_t size, int file, off_t offset) {
  static unsigned char page[SMALLEST_PAGE];
  const off_t start = (off_t)(uintptr_t)pages;
  for (size_t done = 0; done < size; done += sizeof page) {
    __builtin_memcpy(page, pages + done, sizeof page);
    const int result = check_for_breakpoints(page, file, offset + (off_t)done);
    if (result != 0) return result;
    if (pwrite(copy, page, sizeof page, start + (off_t)done) != sizeof page) return -EACCES;
  }
  const void* mapped =
      mmap(pages, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, copy, start);
  return mapped == MAP_FAILED ? -EACCES : 0;
}

int sdt_map_code_copy(unsigned char* pages, size_t size, int file, off_t offset) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) return -EACCES;
  const int copy = memfd_create("sdt-code", MFD_CLOEXEC);
  if (copy < 0) return -EACCES;
  const int result = fill_and_map(copy, pages, size, file, offset);
  if (result == 0) return copy;
  close(copy);
  return result;
}
