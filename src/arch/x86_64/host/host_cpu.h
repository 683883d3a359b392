// The instructions of an x86-64 host that C cannot say. It needs no libc.
#pragma once

#include <cpuid.h>
#include <stdint.h>

#define HOST_AUDIT_ARCH AUDIT_ARCH_X86_64
#define HOST_CLOCK_SOURCE "tsc"  // the kernel's name for what host_ticks() reads

// From the thread pointer to the thread's id: in musl 1.2, musl 1.1 and glibc.
#define HOST_TID_OFFSETS 0x30, 0x38, 0x2d0
#define HOST_GLIBC_TID_OFFSET 0x2d0

static inline uint64_t host_ticks(void) { return __builtin_ia32_rdtsc(); }

static inline uint64_t host_ordered_ticks(void) {
  __asm__ volatile("lfence" : : : "memory");
  const uint64_t ticks = host_ticks();
  __asm__ volatile("lfence" : : : "memory");
  return ticks;
}

static inline void host_pause(void) { __builtin_ia32_pause(); }

static inline void host_prefetch_to_write(const void* address) {
  __asm__("prefetchw %0" : : "m"(*(const char*)address));
}

// One instruction, since a stub counts without the agent, and may interrupt it from a signal.
static inline void host_count(uint64_t* counter) { __asm__("incq %0" : "+m"(*counter) : : "cc"); }

static inline uint32_t host_word_of_thread(int64_t offset) {
  uint32_t word = 0;
  __asm__ volatile("mov %%fs:(%1), %0" : "=r"(word) : "r"(offset));
  return word;
}

// Returns a negative errno on failure.
static inline long host_system_call(long number, long a, long b, long c, long d, long e, long f) {
  __asm__ volatile("mov %4, %%r10; mov %5, %%r8; mov %6, %%r9; syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "g"(d), "g"(e), "g"(f)
                   : "rcx", "r8", "r9", "r10", "r11", "memory");
  return number;
}

static inline uint64_t host_code_address_mask(void) { return UINT64_MAX; }

static inline int host_has_shadow_stacks(void) {
  unsigned features = 0;
  unsigned unused = 0;
  __get_cpuid_count(7, 0, &unused, &unused, &features, &unused);
  return (features >> 7 & 1) != 0;
}
