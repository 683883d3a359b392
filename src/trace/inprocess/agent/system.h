// System calls without libc. The agent runs before libc is ready, inside signal handlers and
// inside malloc; it must not set errno, nor call what the program may have replaced.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { PAGE_BYTES = 4096 };

// Returns a negative errno on failure.
static inline long system_call6(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d;
  register long r8 __asm__("r8") = e;
  register long r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

#define SYSTEM_CALL_(name, a, b, c, d, e, f, ...) \
  system_call6(name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSTEM_CALL(...) SYSTEM_CALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

// Null on failure.
static inline void* map_memory(uintptr_t address, size_t size, int protection, int flags, int fd) {
  const long result = SYSTEM_CALL(SYS_mmap, address, size, protection, flags, fd, 0);
  return result < 0 ? NULL : (void*)result;
}

static inline void* map_scratch(size_t size) {
  return map_memory(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

// Plain loops: string instructions would obey the program's direction flag.
static inline void copy_bytes(void* to, const void* from, size_t size) {
  for (size_t i = 0; i < size; ++i) ((uint8_t*)to)[i] = ((const uint8_t*)from)[i];
}

static inline bool same_bytes(const void* a, const void* b, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    if (((const uint8_t*)a)[i] != ((const uint8_t*)b)[i]) return false;
  }
  return true;
}

static inline size_t whole_words(size_t bytes) { return (bytes + 7) / 8; }
