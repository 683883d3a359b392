/* Private to <sdt/probe.h>: what differs between processors.
 *
 *   SDT_PRIVATE_NOP           the instruction that a tracer probes
 *   SDT_PRIVATE_PADDING       a wide NOP after it, for the in-process engine to patch
 *   SDT_PRIVATE_REGISTER      an operand's register, by a name that every tracer knows
 *   SDT_PRIVATE_SLOT_*        on 32-bit targets, the text before and after a stack slot's offset
 *   SDT_PRIVATE_LOAD          reads a semaphore into %0, in any kind of code and with no GOT
 *   SDT_PRIVATE_LOAD_OUTPUT   the constraint of that %0
 *   SDT_PRIVATE_PAGE          the largest page size
 *   SDT_PRIVATE_FIRST_PARAMETER   what it points at, in a function that is SDT_PRIVATE_IN_REGISTERS
 *
 * Semaphores are read in assembly because a block-scope `extern` cannot name one symbol from C,
 * from templates and from anonymous namespaces alike.
 */
#ifndef SDT_PRIVATE_MACHINE_H
#define SDT_PRIVATE_MACHINE_H

#include "wide_nop.h"

#if !defined(__GNUC__) || !defined(__ELF__)
#error \
    "<sdt/probe.h> needs GCC or Clang and an ELF target; define SDT_DISABLE to build without markers"
#endif

/* clang-format off */
#if defined(__x86_64__)

#define SDT_PRIVATE_PADDING SDT_WIDE_NOP_ASSEMBLY_ ", 0, 0, 0, 0, 0\n"
/* The second form of each pair is for -masm=intel. */
#define SDT_PRIVATE_REGISTER(operand) "{|%%}%q[" operand "]"
#define SDT_PRIVATE_LOAD(symbol) "{cmpw $0, " symbol "(%%rip)|cmp word ptr [rip + " symbol "], 0}"
#define SDT_PRIVATE_LOAD_OUTPUT "=@ccne"
#define SDT_PRIVATE_FIRST_PARAMETER "(%%rdi)"

#elif defined(__i386__)

#define SDT_PRIVATE_REGISTER(operand) "{|%%}%k[" operand "]"
#define SDT_PRIVATE_SLOT_BEFORE(operand) ""
#define SDT_PRIVATE_SLOT_AFTER(operand) "(" SDT_PRIVATE_REGISTER(operand) ")"
#define SDT_PRIVATE_LOAD(symbol)                                                    \
  "call 993f\n"                                                                     \
  "993: pop %k0\n"                                                                  \
  "{movzwl " symbol "-993b(%k0), %k0|movzx %k0, word ptr [%k0 + " symbol "-993b]}"
#define SDT_PRIVATE_FIRST_PARAMETER "(%%eax)"
#define SDT_PRIVATE_IN_REGISTERS __attribute__((__regparm__(1)))

#elif defined(__aarch64__)

#define SDT_PRIVATE_REGISTER(operand) "%x[" operand "]"
#define SDT_PRIVATE_LOAD(symbol) "adrp %x0, " symbol "\nldrh %w0, [%x0, :lo12:" symbol "]"
#define SDT_PRIVATE_FIRST_PARAMETER "[x0]"
#define SDT_PRIVATE_PAGE "65536"

#elif defined(__arm__) && defined(__ARMEL__)

#ifdef __thumb__
#define SDT_PRIVATE_PC_AHEAD "4"
#else
#define SDT_PRIVATE_PC_AHEAD "8"
#endif
/* GCC calls these four by other names, which gdb does not read. */
#define SDT_PRIVATE_WRITE_REGISTER(operand)                     \
  ".ifc %[" operand "],sl\n.ascii \"r10\"\n.else\n"             \
  ".ifc %[" operand "],fp\n.ascii \"r11\"\n.else\n"             \
  ".ifc %[" operand "],ip\n.ascii \"r12\"\n.else\n"             \
  ".ifc %[" operand "],lr\n.ascii \"r14\"\n.else\n"             \
  ".ascii \"%[" operand "]\"\n.endif\n.endif\n.endif\n.endif\n"
#define SDT_PRIVATE_SLOT_BEFORE(operand) "[%[" operand "], #"
#define SDT_PRIVATE_SLOT_AFTER(operand) "]"
#define SDT_PRIVATE_LOAD(symbol)                              \
  "ldr %0, 994f\n"                                            \
  "993: add %0, %0, pc\n"                                     \
  "ldrh %0, [%0]\n"                                           \
  "b 995f\n"                                                  \
  ".balign 4\n"                                               \
  "994: .word " symbol " - (993b + " SDT_PRIVATE_PC_AHEAD ")\n" \
  "995:"
#define SDT_PRIVATE_LOAD_OUTPUT "=l"

#elif defined(__riscv) && __riscv_xlen == 64

#define SDT_PRIVATE_LOAD(symbol) "lhu %0, " symbol

#elif defined(__powerpc64__)

/* Relative to the instruction, since a leaf function may not have set up its TOC pointer. */
#define SDT_PRIVATE_LOAD(symbol)                \
  "bcl 20, 31, 993f\n"                          \
  "993: mflr %0\n"                              \
  "addis %0, %0, (" symbol " - 993b)@ha\n"      \
  "lhz %0, (" symbol " - 993b)@l(%0)"
#define SDT_PRIVATE_LOAD_OUTPUT "=b"
#define SDT_PRIVATE_LOAD_CLOBBERS "lr"
#define SDT_PRIVATE_PAGE "65536"

#elif defined(__s390x__)

#define SDT_PRIVATE_NOP "nop 0"
#define SDT_PRIVATE_LOAD(symbol) "larl %0, " symbol "\nllgh %0, 0(%0)"
#define SDT_PRIVATE_LOAD_OUTPUT "=a"

#else
#error "<sdt/probe.h> does not know this processor; define SDT_DISABLE to build without markers"
#endif
/* clang-format on */

#ifndef SDT_PRIVATE_NOP
#define SDT_PRIVATE_NOP "nop"
#endif
#ifndef SDT_PRIVATE_PADDING
#define SDT_PRIVATE_PADDING ""
#endif
#ifndef SDT_PRIVATE_REGISTER
#define SDT_PRIVATE_REGISTER(operand) "%[" operand "]"
#endif
#ifndef SDT_PRIVATE_WRITE_REGISTER
#define SDT_PRIVATE_WRITE_REGISTER(operand) ".ascii \"" SDT_PRIVATE_REGISTER(operand) "\"\n"
#endif
#ifndef SDT_PRIVATE_LOAD_OUTPUT
#define SDT_PRIVATE_LOAD_OUTPUT "=r"
#endif
#ifndef SDT_PRIVATE_LOAD_CLOBBERS
#define SDT_PRIVATE_LOAD_CLOBBERS "cc"
#endif
#ifndef SDT_PRIVATE_IN_REGISTERS
#define SDT_PRIVATE_IN_REGISTERS
#endif
#ifndef SDT_PRIVATE_PAGE
#define SDT_PRIVATE_PAGE "4096"
#endif

#if __SIZEOF_POINTER__ == 8
#define SDT_PRIVATE_ADDRESS ".8byte "
#else
#define SDT_PRIVATE_ADDRESS ".4byte "
#endif

#endif
