// System calls without libc. The agent runs before libc is ready, inside signal handlers and
// inside malloc; it must not set errno, nor call what the program may have replaced.
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "calls.h"
#include "host_cpu.h"
#include "host_registers.h"

// Every page is a whole number of these, and HOST_LARGEST_PAGE a whole number of pages.
enum { PAGE_BYTES = 4096 };

#define UNLIKELY(condition) __builtin_expect(condition, 0)
// Keeps the rare paths out of a hit's code and stack frame.
#define RARE __attribute__((noinline, cold))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
// For words that others change at any time, and that order nothing else.
#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELAXED)

// Only for calls that the program itself asked for.
static inline long unchecked_call(long number, long a, long b, long c, long d, long e, long f) {
  return host_system_call(number, a, b, c, d, e, f);
}

// The same for the agent's own calls; -EPERM for one that a seccomp filter does not allow.
__attribute__((visibility("hidden"))) long checked_call(enum sdt_call call, long a, long b, long c,
                                                        long d, long e, long f);

// The first argument names a row of calls.h.
#define SYSTEM_CALL(...) CHECKED_CALL(SDT_CALL_##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define CHECKED_CALL(call, a, b, c, d, e, f, ...) \
  checked_call(call, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline void* address_or_null(long result) { return result < 0 ? NULL : (void*)result; }

// Null on failure.
static inline void* map_memory(uintptr_t address, size_t size, int protection, int flags, int fd) {
  const enum sdt_call call = protection & PROT_EXEC ? SDT_CALL_map_code : SDT_CALL_SYS_mmap;
  return address_or_null(CHECKED_CALL(call, address, size, protection, flags, fd, 0, 0));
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

static inline size_t length_of(const char* text) {
  size_t length = 0;
  while (text[length] != '\0') ++length;
  return length;
}

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t whole_words(size_t bytes) { return (bytes + 7) / 8; }

// 0 if the page at `address` can be read, -EFAULT if not, and another errno if there is no telling.
// rt_sigprocmask reads its argument before it finds that `how` is wrong, and then does nothing.
static inline long test_page(uint64_t address) {
  if (address < PAGE_BYTES) return -EFAULT;
  const long result = SYSTEM_CALL(SYS_rt_sigprocmask, -1, address & ~UINT64_C(7), 0, 8);
  return result == -EINVAL ? 0 : result == -EFAULT ? -EFAULT : -EPERM;
}
