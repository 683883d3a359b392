// An x86-64 host, as C on it or in BPF must know it. docs/internals/processors.md has the meanings.
#pragma once

#include <stdint.h>

#define HIT_FRAME_POINTER 6
#define HIT_STACK_POINTER 7
#define HIT_SITE_ADDRESS 16
#define HIT_HAS_LINK_REGISTER 0
#define HIT_LINK_REGISTER 0

#define HOST_REORDERS_STORES 0
#define HOST_LARGEST_PAGE 4096
#define HOST_USER_SPACE_END 0x7ffffffff000
#define HOST_JUMP_REACH 0x7fff0000

// The members of the kernel's thread_struct with a thread's pointer, and an i386 thread's.
#define HOST_THREAD_POINTER_MEMBER "fsbase"
#define HOST_NARROW_THREAD_POINTER_MEMBER "tls_array"

// What one store can change in running code.
typedef uint8_t host_code_unit;
#define HOST_BREAKPOINT 0xcc  // a uprobe's
#define HOST_BREAKPOINT_SIGNAL_CODE 0x80
#define HOST_BREAKPOINT_ADVANCE 1  // how far past it a thread stands afterwards

static inline int host_is_breakpoint(host_code_unit unit) { return unit == HOST_BREAKPOINT; }
