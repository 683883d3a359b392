/* Private to sdt: x86-64's ten-byte NOP, by which markers and switches are patched.
 *
 * It is five fixed bytes and five that the processor ignores, which can so hold a jump. Another
 * first byte makes the fixed ones `test $imm32, %eax`, and the jump is then taken. One byte cannot
 * be half written, so threads may run through it at any time.
 */
#ifndef SDT_PRIVATE_WIDE_NOP_H
#define SDT_PRIVATE_WIDE_NOP_H

#define SDT_WIDE_NOP_OFF_ 0x66
#define SDT_WIDE_NOP_ON_ 0xa9
#define SDT_WIDE_NOP_JUMP_ 0xe9
#define SDT_WIDE_NOP_JUMP_AT_ 5
#define SDT_WIDE_NOP_SIZE_ 10

#define SDT_WIDE_NOP_BYTES_(first) first, 0x2e, 0x0f, 0x1f, 0x84
#define SDT_WIDE_NOP_ASSEMBLY_ ".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84"
#define SDT_IS_WIDE_NOP_(code, first) \
  ((code)[0] == (first) && __builtin_memcmp(&(code)[1], "\x2e\x0f\x1f\x84", 4) == 0)

#endif
