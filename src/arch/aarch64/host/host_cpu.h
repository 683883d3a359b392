// The instructions of an AArch64 host that C cannot say. It needs no libc.
#pragma once

#include <stdint.h>

#define HOST_AUDIT_ARCH AUDIT_ARCH_AARCH64
#define HOST_CLOCK_SOURCE "arch_sys_counter"  // the kernel's name for what host_ticks() reads

// From the thread pointer to the thread's id: in glibc, whose releases differ, and in musl 1.2.
#define HOST_TID_OFFSETS -0x670, -0x630, -0x650, -0x6f0, -0xa8
#define HOST_GLIBC_TID_OFFSET 0  // it must be found

// Without the barrier the counter may be read early, by Arm's manual ("The Generic Timer"), and a
// hit could then have an earlier time than the hit of another thread that caused it.
static inline uint64_t host_ticks(void) {
  uint64_t ticks = 0;
  __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

static inline uint64_t host_ordered_ticks(void) {
  __asm__ volatile("dsb ishld" : : : "memory");
  const uint64_t ticks = host_ticks();
  __asm__ volatile("isb" : : : "memory");
  return ticks;
}

static inline void host_pause(void) { __asm__ volatile("isb"); }
static inline void host_prefetch_to_write(const void* address) { __builtin_prefetch(address, 1); }

// No stub counts by itself, and a hit that interrupts another has counters of its own.
static inline void host_count(uint64_t* counter) {
  __atomic_store_n(counter, __atomic_load_n(counter, __ATOMIC_RELAXED) + 1, __ATOMIC_RELAXED);
}

static inline uint32_t host_word_of_thread(int64_t offset) {
  return *(const volatile uint32_t*)((const char*)__builtin_thread_pointer() + offset);
}

// Returns a negative errno on failure.
static inline long host_system_call(long number, long a, long b, long c, long d, long e, long f) {
  long result = 0;
  __asm__ volatile(
      "mov x8, %1; mov x0, %2; mov x1, %3; mov x2, %4; mov x3, %5; mov x4, %6; mov x5, %7\n"
      "svc #0; mov %0, x0"
      : "=r"(result)
      : "r"(number), "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f)
      : "x0", "x1", "x2", "x3", "x4", "x5", "x8", "memory");
  return result;
}

// How many bits a signature takes depends on the kernel's address space. `xpaclri` knows, and is a
// NOP where there is no pointer authentication.
static inline uint64_t host_code_address_mask(void) {
  uint64_t mask = UINT64_MAX >> 9;
  __asm__("mov x30, %0; hint #7; mov %0, x30" : "+r"(mask) : : "x30");
  return mask;
}

static inline int host_has_shadow_stacks(void) { return 0; }  // of the kind that uprobes broke
