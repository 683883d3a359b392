// An AArch64 host, as C on it or in BPF must know it. docs/internals/processors.md has the
// meanings.
#pragma once

#include <stdint.h>

#define HIT_FRAME_POINTER 29
#define HIT_STACK_POINTER 31
#define HIT_SITE_ADDRESS 32
#define HIT_HAS_LINK_REGISTER 1
#define HIT_LINK_REGISTER 30

#define HOST_REORDERS_STORES 1
#define HOST_LARGEST_PAGE 65536
#define HOST_USER_SPACE_END 0xffffffff0000
#define HOST_JUMP_REACH 0x7ff0000

// The member of the kernel's thread_struct that starts with a thread's pointer. Uprobes do not work
// in 32-bit programs.
#define HOST_THREAD_POINTER_MEMBER "uw"
#define HOST_NARROW_THREAD_POINTER_MEMBER "uw"

// What one store can change in running code.
typedef uint32_t host_code_unit;
#define HOST_BREAKPOINT 0xd42000a0  // a uprobe's
#define HOST_BREAKPOINT_SIGNAL_CODE 1
#define HOST_BREAKPOINT_ADVANCE 0  // how far past it a thread stands afterwards

static inline int host_is_breakpoint(host_code_unit unit) {
  return (unit & 0xffe0001f) == 0xd4200000;
}
