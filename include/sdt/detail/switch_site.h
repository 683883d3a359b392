/* The code and the table entry of one switch site. Include <sdt/switch.h>, not this file. */
#ifndef SDT_DETAIL_SWITCH_SITE_H
#define SDT_DETAIL_SWITCH_SITE_H

#pragma GCC system_header

#include "switch_machine.h"

/* clang-format off */

/* An entry of the table: the distance to the site, the distance to the code that runs while it is
 * on (0 for a flag), and "provider:name". `R` keeps it from --gc-sections; `?` drops it together
 * with a duplicate of an inline function. */
#define SDT_SWITCH_ENTRY_(site, target, name)                  \
  ".pushsection sdt_switches_v1,\"aR?\",\"progbits\"\n"        \
  ".balign 4\n"                                                \
  "995: .long " site " - .\n"                                  \
  ".long " target "\n"                                         \
  ".asciz \"" name "\"\n"                                      \
  ".balign 4\n"                                                \
  ".popsection\n"

#if defined(SDT_SWITCH_SIZE_) && !defined(SDT_SWITCH_FLAGS)

/* The empty relocation makes each site unlike any other, so that a linker's identical code folding
 * cannot merge two switches. */
#define SDT_SWITCH_GOTO_(name, label)                          \
  __asm__ goto("994: " SDT_SWITCH_NOP_("%l0")                  \
               SDT_SWITCH_ENTRY_("994b", "%l0 - .", name)      \
               ".reloc 994b, " SDT_NO_RELOCATION_ ", 995b\n"   \
               : : : "cc" : label)

#ifdef __cplusplus
/* A function of its own: before version 17, Clang takes every label of a function for a target of
 * every `asm goto` in it, and refuses those that lie past a destructor. */
#define SDT_SITE_IS_ON_(name)                                                       \
  (__builtin_expect([]() __attribute__((always_inline, no_instrument_function)) -> bool { \
     SDT_SWITCH_GOTO_(name, sdt_on_);                                               \
     return false;                                                                  \
   sdt_on_:                                                                         \
     return true;                                                                   \
   }(), 0) != 0)
#else
#define SDT_SITE_IS_ON_(name)                                  \
  (__builtin_expect(__extension__({                            \
     __label__ sdt_on_;                                        \
     int sdt_is_on_ = 0;                                       \
     SDT_SWITCH_GOTO_(name, sdt_on_);                          \
     if (0) {                                                  \
     sdt_on_:                                                  \
       sdt_is_on_ = 1;                                         \
     }                                                         \
     sdt_is_on_;                                               \
   }), 0) != 0)
#endif

#else /* A flag for each site. */

/* Each puts the address of label 994 in operand 0. No C declaration can name a flag in the same
 * way in inline functions, namespaces and templates. */
#if defined(__x86_64__)
#define SDT_FLAG_ADDRESS_ "lea {994f(%%rip), %0|%0, [rip + 994f]}\n"
#define SDT_FLAG_OPERANDS_(flag) "=r"(flag)
#elif defined(__i386__)
#define SDT_FLAG_ADDRESS_ "call 996f\n996: pop %0\nlea 994f - 996b(%0), %0\n"
#define SDT_FLAG_OPERANDS_(flag) "=r"(flag)
#elif defined(__aarch64__)
#define SDT_FLAG_ADDRESS_ "adrp %0, 994f\nadd %0, %0, :lo12:994f\n"
#define SDT_FLAG_OPERANDS_(flag) "=r"(flag)
#elif defined(__arm__)
#define SDT_FLAG_ADDRESS_ \
  "adr r3, 996f\nldr %0, [r3]\nadd %0, %0, r3\nb 997f\n.balign 4\n996: .long 994f - .\n997:\n"
#define SDT_FLAG_OPERANDS_(flag) "=l"(flag) : : "r3", "cc"
#elif defined(__riscv)
#define SDT_FLAG_ADDRESS_ "lla %0, 994f\n"
#define SDT_FLAG_OPERANDS_(flag) "=r"(flag)
#elif defined(__powerpc__)
#define SDT_FLAG_ADDRESS_ \
  "bcl 20, 31, 996f\n996: mflr %0\naddis %0, %0, (994f - 996b)@ha\naddi %0, %0, (994f - 996b)@l\n"
#define SDT_FLAG_OPERANDS_(flag) "=b"(flag) : : "lr"
#elif defined(__s390x__)
#define SDT_FLAG_ADDRESS_ "larl %0, 994f\n"
#define SDT_FLAG_OPERANDS_(flag) "=a"(flag)
#else
#error "<sdt/switch.h> does not know this architecture; compile switches away with -DSDT_DISABLE"
#endif

#define SDT_SITE_IS_ON_(name)                                               \
  (__builtin_expect(__extension__({                                         \
     const unsigned char* sdt_flag_;                                        \
     __asm__ __volatile__(SDT_FLAG_ADDRESS_                                 \
                          ".pushsection .data.sdt_switches,\"aw?\",\"progbits\"\n" \
                          ".balign 2\n"                                     \
                          "994: .byte 0, 0\n"                               \
                          ".popsection\n"                                   \
                          SDT_SWITCH_ENTRY_("994b", "0", name)              \
                          : SDT_FLAG_OPERANDS_(sdt_flag_));                 \
     __atomic_load_n(sdt_flag_, __ATOMIC_RELAXED);                          \
   }), 0) != 0)

#endif

/* clang-format on */

#endif /* SDT_DETAIL_SWITCH_SITE_H */
