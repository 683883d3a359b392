/* Private to our <sys/sdt.h>: a marker in an assembly source. Operands go in as they are written.
 */
#ifndef SDT_PRIVATE_COMPAT_ASSEMBLER_H
#define SDT_PRIVATE_COMPAT_ASSEMBLER_H

#include "preprocessor.h"

/* clang-format off */

#ifdef SDT_DISABLE

#define SDT_PRIVATE_COMPAT_PROBE(...)

#else

#if defined(__s390__)
#define SDT_PRIVATE_BARE_NOP nop 0
#else
#define SDT_PRIVATE_BARE_NOP nop
#endif

#ifdef _SDT_HAS_SEMAPHORES
#define SDT_PRIVATE_BARE_SEMAPHORE(provider, name) provider##_##name##_semaphore
#else
#define SDT_PRIVATE_BARE_SEMAPHORE(provider, name) 0
#endif

#if __SIZEOF_POINTER__ == 8
#define SDT_PRIVATE_BARE_ADDRESS .quad
#else
#define SDT_PRIVATE_BARE_ADDRESS .long
#endif

#define SDT_PRIVATE_BARE_OPERAND(c, i, x) .if i; .ascii " "; .endif; .ascii #x;
#define SDT_PRIVATE_BARE_FIELDS(provider, name, ...)                                         \
  SDT_PRIVATE_BARE_ADDRESS 990b, _.stapsdt.base, SDT_PRIVATE_BARE_SEMAPHORE(provider, name); \
  .asciz #provider;                                                                          \
  .asciz #name;

#define SDT_PRIVATE_COMPAT_PROBE(...)                                       \
  990: SDT_PRIVATE_BARE_NOP;                                                \
  .pushsection .note.stapsdt, "?", "note";                                  \
  .balign 4;                                                                \
  .long 8, 992f - 991f, 3;                                                  \
  .asciz "stapsdt";                                                         \
  991: SDT_PRIVATE_BARE_FIELDS(__VA_ARGS__, ~)                              \
  SDT_PRIVATE_EACH(SDT_PRIVATE_BARE_OPERAND, ~, __VA_ARGS__)                \
  .byte 0;                                                                  \
  992: .balign 4;                                                           \
  .popsection;                                                              \
  .ifndef _.stapsdt.base;                                                   \
  .pushsection .stapsdt.base, "aG", "progbits", .stapsdt.base, comdat;      \
  .weak _.stapsdt.base;                                                     \
  .hidden _.stapsdt.base;                                                   \
  _.stapsdt.base: .space 1;                                                 \
  .size _.stapsdt.base, 1;                                                  \
  .popsection;                                                              \
  .endif;

#endif

/* clang-format on */

#endif
