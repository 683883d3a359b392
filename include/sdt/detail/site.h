/* Private to <sdt/probe.h>: the statements that make a site and that test a semaphore.
 *
 * Each language's half provides:
 *   SDT_PRIVATE_BEGIN, _END          around the statements, to allow the extensions that they use
 *   SDT_PRIVATE_DECLARE, _EVALUATE   which between them evaluate argument i once, with `take`:
 *   SDT_PRIVATE_TAKE_KNOWN           refuses the types that tracers cannot read
 *   SDT_PRIVATE_TAKE_ANY             makes do with them, for our <sys/sdt.h>
 *   SDT_PRIVATE_CODE(i), _BITS(i)    its constant code, and its value as an unsigned integer
 *   SDT_PRIVATE_EACH_LENGTH(f, ...)  f(k, ...) for each operand that may hold a view's length
 */
#ifndef SDT_PRIVATE_SITE_H
#define SDT_PRIVATE_SITE_H

#include "notes.h"

#if !defined(__cplusplus)
#include "arguments_c.h"
#elif __cplusplus >= 201103L
#include "arguments_cpp.h"
#else
#include "arguments_cpp98.h"
#endif

/* GCC weighs an asm by its lines; `inline` keeps a marker from stopping its function's inlining. */
#if __GNUC__ >= 9
#define SDT_PRIVATE_ASM __asm__ __volatile__ __inline__
#else
#define SDT_PRIVATE_ASM __asm__ __volatile__
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): these macros make declarations and fragments. */
/* clang-format off */

#define SDT_PRIVATE_IS_RAISED(provider, name) \
  SDT_PRIVATE_IS_RAISED_(SDT_PRIVATE_SEMAPHORE(provider, name))
#define SDT_PRIVATE_IS_RAISED_(symbol)                                            \
  (__builtin_expect(__extension__({                                               \
     unsigned sdt_private_count;                                                  \
     SDT_PRIVATE_ASM(SDT_PRIVATE_DEFINE_SEMAPHORE(symbol) SDT_PRIVATE_LOAD(symbol) \
                     : SDT_PRIVATE_LOAD_OUTPUT(sdt_private_count)                 \
                     :                                                            \
                     : SDT_PRIVATE_LOAD_CLOBBERS);                                \
     sdt_private_count != 0;                                                      \
   }), 0) != 0)

/* A site with the semaphore that SDT_PROBE_ENABLED tests. `names` is as from SDT_PRIVATE_TEXTS. */
#define SDT_PRIVATE_PROBE(names, ...) \
  SDT_PRIVATE_SITE(SDT_PRIVATE_TAKE_KNOWN, SDT_PRIVATE_OWN_SEMAPHORE(__VA_ARGS__, ~), names, __VA_ARGS__)
#define SDT_PRIVATE_OWN_SEMAPHORE(provider, name, ...) \
  SDT_PRIVATE_SEMAPHORE(provider, name) "\n"           \
  SDT_PRIVATE_DECLARE_SEMAPHORE(SDT_PRIVATE_SEMAPHORE(provider, name))

/* SystemTap's kind of semaphore, which the program defines. */
#define SDT_PRIVATE_NAMED_SEMAPHORE(provider, name) \
  #provider "_" #name "_semaphore\n" SDT_PRIVATE_PROBES_ANCHOR

/* `semaphore` is assembly: an address, and then any directives that it needs. */
#define SDT_PRIVATE_SITE(take, semaphore, names, ...)                                            \
  SDT_PRIVATE_SITE_(take, semaphore, names, __COUNTER__, SDT_PRIVATE_LABELS_OF(__VA_ARGS__, ~), \
                    __VA_ARGS__)
#define SDT_PRIVATE_LABELS_OF(provider, name, ...) SDT_PRIVATE_LABELS(provider, name)

/* The NOP is inside the expression that evaluates the arguments, so C++ temporaries outlive it. */
#define SDT_PRIVATE_SITE_(take, semaphore, names, serial, labels, ...)                        \
  do {                                                                                        \
    SDT_PRIVATE_BEGIN                                                                         \
      SDT_PRIVATE_EACH(SDT_PRIVATE_DECLARE, take, __VA_ARGS__)                                \
      enum {                                                                                  \
        sdt_private_views = 0 SDT_PRIVATE_EACH(SDT_PRIVATE_ADD_VIEW, ~, __VA_ARGS__),         \
        sdt_private_operands = SDT_PRIVATE_COUNT(__VA_ARGS__) + sdt_private_views,            \
        sdt_private_codes = 0 SDT_PRIVATE_EACH(SDT_PRIVATE_OR_CODE, ~, __VA_ARGS__)           \
      };                                                                                      \
      SDT_PRIVATE_ASSERT(sdt_private_operands <= 12,                                          \
          "a marker takes at most 12 arguments, and a string_view counts as two");            \
      SDT_PRIVATE_EACH(SDT_PRIVATE_EVALUATE, take, __VA_ARGS__) __extension__({               \
        SDT_PRIVATE_NAMES(SDT_PRIVATE_KEY(serial, labels), SDT_PRIVATE_UNWRAP names)          \
        SDT_PRIVATE_EXPOSE_MEMORY                                                             \
        SDT_PRIVATE_FIRE(semaphore, labels, SDT_PRIVATE_KEY(serial, labels), __VA_ARGS__)     \
        SDT_PRIVATE_EXPOSE_MEMORY                                                             \
      });                                                                                     \
    SDT_PRIVATE_END                                                                           \
  } while (0)
#define SDT_PRIVATE_ADD_VIEW(c, i, x) + SDT_PRIVATE_IS_VIEW(SDT_PRIVATE_CODE(i))
#define SDT_PRIVATE_OR_CODE(c, i, x) | SDT_PRIVATE_CODE(i)

#define SDT_PRIVATE_NAMES(key, ...) SDT_PRIVATE_EACH(SDT_PRIVATE_NAME, key, __VA_ARGS__)

#ifdef __clang__

/* Without operands, an asm's text is taken as it stands. */
#define SDT_PRIVATE_NAME(key, i, text) __asm__(SDT_PRIVATE_NAME_NOTE(key, i, ".asciz " #text));
/* Clang assumes that every volatile asm reads memory. */
#define SDT_PRIVATE_EXPOSE_MEMORY

#else

/* GCC acts on "%[" in any asm's text, and an argument may hold anything. So its characters go in
 * as operands, of which there can be 30.
 */
#define SDT_PRIVATE_NAME(key, i, text)                                                        \
  SDT_PRIVATE_ASM(SDT_PRIVATE_NAME_NOTE(key, i,                                               \
                      ".byte " SDT_PRIVATE_TEN_BYTES() ", " SDT_PRIVATE_TEN_BYTES(1) ", "     \
                      SDT_PRIVATE_TEN_BYTES(2))                                               \
                  :                                                                           \
                  : SDT_PRIVATE_TEN_CHARS(text "\0\0\0\0\0\0\0\0\0", ),                       \
                    SDT_PRIVATE_TEN_CHARS(text "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", 1),  \
                    SDT_PRIVATE_TEN_CHARS(text "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", 2));
#define SDT_PRIVATE_TEN_BYTES(t)                                               \
  "-%n" #t "0, -%n" #t "1, -%n" #t "2, -%n" #t "3, -%n" #t "4, "               \
  "-%n" #t "5, -%n" #t "6, -%n" #t "7, -%n" #t "8, -%n" #t "9"
#define SDT_PRIVATE_TEN_CHARS(s, t)                                            \
  "n"(s[t##0]), "n"(s[t##1]), "n"(s[t##2]), "n"(s[t##3]), "n"(s[t##4]),        \
  "n"(s[t##5]), "n"(s[t##6]), "n"(s[t##7]), "n"(s[t##8]), "n"(s[t##9])

/* A tracer follows pointers, so what they reach must be in memory at the NOP. This reads from an
 * unknown address, with no instruction; a "memory" clobber would also force reloads afterwards.
 */
#define SDT_PRIVATE_EXPOSE_MEMORY                                 \
  if (sdt_private_codes & SDT_PRIVATE_POINTER) {                  \
    const char(*sdt_private_anywhere)[];                          \
    __asm__ __volatile__("" : "=r"(sdt_private_anywhere));        \
    __asm__ __volatile__("" : : "m"(*sdt_private_anywhere));      \
  }

#endif

/* %n prints a constant negated and bare, on every processor. */
#define SDT_PRIVATE_CODE_TEXT(i) "%n[code" #i "]"
#define SDT_PRIVATE_CODE_INPUT(c, i, x) , [code##i] "n"(-SDT_PRIVATE_CODE(i))
#define SDT_PRIVATE_CODE_FIELD(c, i, x) ".4byte " SDT_PRIVATE_CODE_TEXT(i) "\n"

/* `place(operand, index)` is the text that says where an operand lies. */
#define SDT_PRIVATE_OPERAND(place, i, x) \
  SDT_PRIVATE_OPERAND_SIZE(#i, SDT_PRIVATE_CODE_TEXT(i)) place("bits" #i, #i)
#define SDT_PRIVATE_LENGTH_OPERAND(place, k, count)                      \
  ".if %n[sdt_views] > " #k "\n"                                             \
  SDT_PRIVATE_OPERAND_SIZE("1", SDT_PRIVATE_TEXT(__SIZEOF_POINTER__))    \
  place("length" #k, SDT_PRIVATE_TEXT(count) " + " #k)                   \
  ".endif\n"

#define SDT_PRIVATE_EMIT(semaphore, labels, key, place, inputs, ...)                          \
  SDT_PRIVATE_ASM("990: " SDT_PRIVATE_NOP "\n" SDT_PRIVATE_PADDING                            \
                  SDT_PRIVATE_STAPSDT_NOTE(semaphore, labels,                                 \
                      SDT_PRIVATE_EACH(SDT_PRIVATE_OPERAND, place, __VA_ARGS__)               \
                      SDT_PRIVATE_EACH_LENGTH(place##_LENGTH, __VA_ARGS__))                   \
                  SDT_PRIVATE_KINDS_NOTE(key,                                                 \
                      SDT_PRIVATE_EACH(SDT_PRIVATE_CODE_FIELD, ~, __VA_ARGS__))               \
                  :                                                                           \
                  : [sdt_views] "n"(-sdt_private_views)                                           \
                    SDT_PRIVATE_EACH(SDT_PRIVATE_CODE_INPUT, ~, __VA_ARGS__)                  \
                    SDT_PRIVATE_UNWRAP inputs                                                 \
                  : "cc");

/* A register is the one form that perf, bpftrace, gdb and SystemTap all read rightly. */
#define SDT_PRIVATE_IN_REGISTER(operand, index) SDT_PRIVATE_WRITE_REGISTER(operand)
#define SDT_PRIVATE_IN_REGISTER_LENGTH(k, ...) \
  SDT_PRIVATE_LENGTH_OPERAND(SDT_PRIVATE_IN_REGISTER, k, ~)
#define SDT_PRIVATE_BITS_INPUT(c, i, x) , [bits##i] "r"(SDT_PRIVATE_BITS(i))
#define SDT_PRIVATE_LENGTH_INPUT(k, ...) , [length##k] "nr"(SDT_PRIVATE_LENGTH(k, __VA_ARGS__))
#define SDT_PRIVATE_FIRE_IN_REGISTERS(semaphore, labels, key, ...)                      \
  SDT_PRIVATE_EMIT(semaphore, labels, key, SDT_PRIVATE_IN_REGISTER,                     \
                   (SDT_PRIVATE_EACH(SDT_PRIVATE_BITS_INPUT, ~, __VA_ARGS__)            \
                    SDT_PRIVATE_EACH_LENGTH(SDT_PRIVATE_LENGTH_INPUT, __VA_ARGS__)),    \
                   __VA_ARGS__)

#ifndef SDT_PRIVATE_SLOT_BEFORE

#define SDT_PRIVATE_FIRE SDT_PRIVATE_FIRE_IN_REGISTERS

#else

/* A 32-bit processor has few registers, and a note cannot name a pair of them. With many operands
 * or a wide one, all go in eight-byte slots on the stack.
 */
#define SDT_PRIVATE_FIRE(semaphore, labels, key, ...)                                         \
  if (sdt_private_operands <= 4 && !(sdt_private_codes & 8)) {                                \
    SDT_PRIVATE_FIRE_IN_REGISTERS(semaphore, labels, key, __VA_ARGS__)                        \
  } else {                                                                                    \
    const __UINT64_TYPE__ sdt_private_slots[] = {                                             \
        SDT_PRIVATE_EACH(SDT_PRIVATE_BITS_SLOT, ~, __VA_ARGS__)                               \
        SDT_PRIVATE_EACH_LENGTH(SDT_PRIVATE_LENGTH_SLOT, __VA_ARGS__) 0};                     \
    SDT_PRIVATE_EMIT(semaphore, labels, key, SDT_PRIVATE_IN_SLOT,                             \
                     (, [sdt_slots] "r"(&sdt_private_slots), "m"(sdt_private_slots)),             \
                     __VA_ARGS__)                                                             \
  }
#define SDT_PRIVATE_BITS_SLOT(c, i, x) SDT_PRIVATE_BITS(i),
#define SDT_PRIVATE_LENGTH_SLOT(k, ...) SDT_PRIVATE_LENGTH(k, __VA_ARGS__),
#define SDT_PRIVATE_IN_SLOT(operand, index)                  \
  ".ascii \"" SDT_PRIVATE_SLOT_BEFORE("sdt_slots") "\"\n"        \
  SDT_PRIVATE_TWO_DIGITS("(8 * (" index "))")                \
  ".ascii \"" SDT_PRIVATE_SLOT_AFTER("sdt_slots") "\"\n"
#define SDT_PRIVATE_IN_SLOT_LENGTH(k, ...) \
  SDT_PRIVATE_LENGTH_OPERAND(SDT_PRIVATE_IN_SLOT, k, SDT_PRIVATE_COUNT(__VA_ARGS__))
#define SDT_PRIVATE_TWO_DIGITS(number)                            \
  ".if " number " >= 10\n.byte 48 + " number " / 10\n.endif\n"    \
  ".byte 48 + " number " - " number " / 10 * 10\n"

#endif

/* clang-format on */

/* NOLINTEND(bugprone-macro-parentheses) */
#endif
