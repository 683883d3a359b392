/* The processors on which a switch is a NOP. Include <sdt/switch.h>, not this file.
 *
 *   SDT_SWITCH_NOP_(label)        its assembly
 *   SDT_SWITCH_SIZE_              its length
 *   SDT_SWITCH_HEAD_              how many of its first bytes tell its state
 *   SDT_SWITCH_UNIT_              how many of those a flip changes, which takes one store
 *   SDT_IS_BREAKPOINT_(code)      at a multiple of that
 *   SDT_CALL_*_                   the numbers of system calls
 *   sdt_switch_code_()            its bytes, or false if the distance is too great
 */
#ifndef SDT_DETAIL_SWITCH_MACHINE_H
#define SDT_DETAIL_SWITCH_MACHINE_H

#pragma GCC system_header

#include <stdbool.h>
#include <stdint.h>

#include "wide_nop.h"

#define SDT_HELPER_ static __inline__ __attribute__((always_inline, no_instrument_function))

#if defined(__x86_64__) && defined(__LP64__)

/* A ten-byte NOP, whose last five bytes are ignored and hold a jump. With 0xa9 over its first
 * byte it reads `test $imm32, %eax; jmp`. */
#define SDT_SWITCH_NOP_(label) SDT_WIDE_NOP_ASSEMBLY_ ", 0xe9\n.long " label " - . - 4\n"
#define SDT_NO_RELOCATION_ "R_X86_64_NONE"
#define SDT_SWITCH_SIZE_ SDT_WIDE_NOP_SIZE_
#define SDT_SWITCH_HEAD_ SDT_WIDE_NOP_JUMP_AT_
#define SDT_SWITCH_UNIT_ 1
#define SDT_IS_BREAKPOINT_(code) ((code)[0] == 0xcc)
#define SDT_CALL_OPENAT_ 257
#define SDT_CALL_CLOSE_ 3
#define SDT_CALL_PWRITE_ 18
#define SDT_CALL_MPROTECT_ 10

SDT_HELPER_ bool sdt_switch_code_(unsigned char* code, intptr_t distance, bool on) {
  const unsigned char head[6] = {SDT_WIDE_NOP_BYTES_(SDT_WIDE_NOP_OFF_), SDT_WIDE_NOP_JUMP_};
  const int32_t from_its_end = (int32_t)(distance - SDT_WIDE_NOP_SIZE_);
  __builtin_memcpy(code, head, 6);
  __builtin_memcpy(code + 6, &from_its_end, 4);
  if (on) code[0] = SDT_WIDE_NOP_ON_;
  return true;
}

#elif defined(__aarch64__) && defined(__LP64__) && defined(__AARCH64EL__)

/* NOP and B are among the few instructions that Arm's manual lets change while threads run them. */
#define SDT_SWITCH_NOP_(label) "nop\n"
#define SDT_NO_RELOCATION_ "R_AARCH64_NONE"
#define SDT_SWITCH_SIZE_ 4
#define SDT_SWITCH_HEAD_ 4
#define SDT_SWITCH_UNIT_ 4
#define SDT_IS_BREAKPOINT_(code) ((code)[3] == 0xd4 && (code)[2] >> 5 == 1)
#define SDT_CALL_OPENAT_ 56
#define SDT_CALL_CLOSE_ 57
#define SDT_CALL_PWRITE_ 68
#define SDT_CALL_MPROTECT_ 226

SDT_HELPER_ bool sdt_switch_code_(unsigned char* code, intptr_t distance, bool on) {
  const uint32_t word = on ? 0x14000000 | ((uint32_t)(distance / 4) & 0x3ffffff) : 0xd503201f;
  __builtin_memcpy(code, &word, 4);
  return distance >= -(1 << 27) && distance < 1 << 27;
}

#endif

#endif /* SDT_DETAIL_SWITCH_MACHINE_H */
