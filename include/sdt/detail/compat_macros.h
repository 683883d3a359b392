/* Private to our <sys/sdt.h>: its macros for C and C++. */
#ifndef SDT_PRIVATE_COMPAT_MACROS_H
#define SDT_PRIVATE_COMPAT_MACROS_H

/* Like the header that it stands in for, it must be quiet under any warning flags. */
#pragma GCC system_header

#include "preprocessor.h"

/* Programs come to rely on what SystemTap's header includes. */
#ifdef __cplusplus
extern "C++" {
#include <cstddef>
}
#endif

#ifdef SDT_DISABLE

#define SDT_PRIVATE_COMPAT_PROBE(...) SDT_PRIVATE_IGNORE(__VA_ARGS__)
#define STAP_PROBE_ASM(...) ""
#define STAP_PROBE_ASM_TEMPLATE(count)
#define STAP_PROBE_ASM_OPERANDS(count, ...) "n"(0)

#else

#include "compat_arguments.h"
#include "site.h"

/* clang-format off */

#ifdef _SDT_HAS_SEMAPHORES
#define SDT_PRIVATE_COMPAT_SEMAPHORE(provider, name, ...) SDT_PRIVATE_NAMED_SEMAPHORE(provider, name)
/* The note's reference is invisible to the compiler, which might drop the variable. */
#define SDT_PRIVATE_COMPAT_KEEP(provider, name, ...) \
  __asm__ __volatile__("" : : "m"(provider##_##name##_semaphore));
#else
#define SDT_PRIVATE_COMPAT_SEMAPHORE(...) "0"
#define SDT_PRIVATE_COMPAT_KEEP(...)
#endif

#define SDT_PRIVATE_COMPAT_PROBE(...)                                     \
  do {                                                                    \
    SDT_PRIVATE_COMPAT_KEEP(__VA_ARGS__, ~)                               \
    SDT_PRIVATE_SITE(SDT_PRIVATE_TAKE_ANY,                                \
                     SDT_PRIVATE_COMPAT_SEMAPHORE(__VA_ARGS__, ~),        \
                     SDT_PRIVATE_TEXTS(__VA_ARGS__), __VA_ARGS__);        \
  } while (0)

/* No wide NOP: once patched it changes the flags, which the code around it may need. */
#define STAP_PROBE_ASM(provider, name, ...) SDT_PRIVATE_ASM_SITE(provider, name, __VA_ARGS__)
#define SDT_PRIVATE_ASM_SITE(provider, name, ...)                               \
  "990: " SDT_PRIVATE_NOP "\n"                                                  \
  SDT_PRIVATE_STAPSDT_NOTE(SDT_PRIVATE_COMPAT_SEMAPHORE(provider, name, ~),     \
                           SDT_PRIVATE_LABELS(provider, name),                  \
                           SDT_PRIVATE_ASM_TEXT(__VA_ARGS__)(__VA_ARGS__))

/* Operands are either assembly to be quoted, or a template, which is known by being too many. */
#define STAP_PROBE_ASM_TEMPLATE(count) \
  "" SDT_PRIVATE_JOIN(SDT_PRIVATE_TEMPLATE_, count), ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~
#define SDT_PRIVATE_ASM_TEXT(...) \
  SDT_PRIVATE_ASM_TEXT_(SDT_PRIVATE_JOIN(SDT_PRIVATE_ASM_TEXT_, SDT_PRIVATE_COUNT(~, ~, __VA_ARGS__)))
#define SDT_PRIVATE_ASM_TEXT_(choice) SDT_PRIVATE_SECOND(choice, SDT_PRIVATE_ASM_QUOTE, ~)
#define SDT_PRIVATE_ASM_TEXT_13 ~, SDT_PRIVATE_FIRST
#define SDT_PRIVATE_ASM_QUOTE(...) ".ascii \"" #__VA_ARGS__ "\"\n"

#ifdef SDT_PRIVATE_SLOT_BEFORE
#define SDT_PRIVATE_TEMPLATE_CHECK(i)                                           \
  ".if %n[sdt_code" #i "] & 8\n"                                                \
  ".error \"STAP_PROBE_ASM_OPERANDS: a 64-bit value does not fit a register; pass its halves\"\n" \
  ".endif\n"
#else
#define SDT_PRIVATE_TEMPLATE_CHECK(i)
#endif
#define SDT_PRIVATE_TEMPLATE_OPERAND(i)              \
  SDT_PRIVATE_TEMPLATE_CHECK(i)                      \
  SDT_PRIVATE_OPERAND_SIZE(#i, "%n[sdt_code" #i "]") \
  SDT_PRIVATE_IN_REGISTER("sdt_bits" #i, ~)
#define SDT_PRIVATE_TEMPLATE_0
#define SDT_PRIVATE_TEMPLATE_1 SDT_PRIVATE_TEMPLATE_0 SDT_PRIVATE_TEMPLATE_OPERAND(0)
#define SDT_PRIVATE_TEMPLATE_2 SDT_PRIVATE_TEMPLATE_1 SDT_PRIVATE_TEMPLATE_OPERAND(1)
#define SDT_PRIVATE_TEMPLATE_3 SDT_PRIVATE_TEMPLATE_2 SDT_PRIVATE_TEMPLATE_OPERAND(2)
#define SDT_PRIVATE_TEMPLATE_4 SDT_PRIVATE_TEMPLATE_3 SDT_PRIVATE_TEMPLATE_OPERAND(3)
#define SDT_PRIVATE_TEMPLATE_5 SDT_PRIVATE_TEMPLATE_4 SDT_PRIVATE_TEMPLATE_OPERAND(4)
#define SDT_PRIVATE_TEMPLATE_6 SDT_PRIVATE_TEMPLATE_5 SDT_PRIVATE_TEMPLATE_OPERAND(5)
#define SDT_PRIVATE_TEMPLATE_7 SDT_PRIVATE_TEMPLATE_6 SDT_PRIVATE_TEMPLATE_OPERAND(6)
#define SDT_PRIVATE_TEMPLATE_8 SDT_PRIVATE_TEMPLATE_7 SDT_PRIVATE_TEMPLATE_OPERAND(7)
#define SDT_PRIVATE_TEMPLATE_9 SDT_PRIVATE_TEMPLATE_8 SDT_PRIVATE_TEMPLATE_OPERAND(8)
#define SDT_PRIVATE_TEMPLATE_10 SDT_PRIVATE_TEMPLATE_9 SDT_PRIVATE_TEMPLATE_OPERAND(9)
#define SDT_PRIVATE_TEMPLATE_11 SDT_PRIVATE_TEMPLATE_10 SDT_PRIVATE_TEMPLATE_OPERAND(10)
#define SDT_PRIVATE_TEMPLATE_12 SDT_PRIVATE_TEMPLATE_11 SDT_PRIVATE_TEMPLATE_OPERAND(11)

#define STAP_PROBE_ASM_OPERANDS(count, ...) \
  "n"(count) SDT_PRIVATE_EACH(SDT_PRIVATE_ASM_INPUT, ~, ~, ~, __VA_ARGS__)
#ifdef __cplusplus
#define SDT_PRIVATE_ASM_INPUT(c, i, x)                             \
  , [sdt_code##i] "n"(-__decltype(SDT_PRIVATE_TAKE_KNOWN(x))::code) \
  , [sdt_bits##i] "r"(SDT_PRIVATE_TAKE_KNOWN(x).bits)
#else
#define SDT_PRIVATE_ASM_INPUT(c, i, x) SDT_PRIVATE_ASM_INPUT_(i, ((void)0, (x)))
#define SDT_PRIVATE_ASM_INPUT_(i, v)                                                            \
  , [sdt_code##i] "n"(__extension__ -(int)SDT_PRIVATE_CODE_OF(SDT_PRIVATE_SORT_OF(v), v, 0))    \
  , [sdt_bits##i] "r"(__extension__ SDT_PRIVATE_BITS_OF(SDT_PRIVATE_SORT_OF(v), v))
#endif

/* clang-format on */

#endif
#endif
