/* Private to <sdt/probe.h>: the statements that make a site and that test a semaphore.
 *
 * Each language's half provides:
 *   SDT_PRIVATE_BEGIN, _END          around the statements, to allow the extensions that they use
 *   SDT_PRIVATE_DECLARE, _EVALUATE   which between them evaluate argument i once, with `take`:
 *   SDT_PRIVATE_TAKE_KNOWN           refuses the types that tracers cannot read
 *   SDT_PRIVATE_TAKE_ANY             makes do with them, for our <sys/sdt.h>
 *   SDT_PRIVATE_CODE(i), _BITS(i)    its constant code, and its value as an unsigned integer
 *   SDT_PRIVATE_EACH_LENGTH(f, ...)  f(k, ...) for each operand that may hold a view's length
 *   SDT_PRIVATE_IS_COMPILING         true while a constexpr function is evaluated by the compiler
 */
#ifndef SDT_PRIVATE_SITE_H
#define SDT_PRIVATE_SITE_H

#pragma GCC system_header

#include "names.h"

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
  (__builtin_expect(!SDT_PRIVATE_IS_COMPILING && __extension__({                  \
     unsigned sdt_private_count = 0;                                               \
     SDT_PRIVATE_ASM(SDT_PRIVATE_DEFINE_SEMAPHORE(symbol) SDT_PRIVATE_LOAD(symbol) \
                     : SDT_PRIVATE_LOAD_OUTPUT(sdt_private_count)                 \
                     :                                                            \
                     : SDT_PRIVATE_LOAD_CLOBBERS);                                \
     sdt_private_count != 0;                                                      \
   }), 0) != 0)

/* SystemTap's kind of semaphore, which the program defines. */
#define SDT_PRIVATE_NAMED_SEMAPHORE(provider, name) \
  #provider "_" #name "_semaphore\n" SDT_PRIVATE_PROBES_ANCHOR

/* The part that a site plays in a span: (its bits in the head, more of its note, a macro for more
 * inputs, and its argument). C++98 allows none of them to be empty.
 */
#define SDT_PRIVATE_ALONE (0, "", SDT_PRIVATE_NO_TOKEN, ~)
#define SDT_PRIVATE_BEGINS (SDT_PRIVATE_BEGINNING, "", SDT_PRIVATE_NO_TOKEN, ~)
#define SDT_PRIVATE_ENDS (SDT_PRIVATE_ENDING, "", SDT_PRIVATE_NO_TOKEN, ~)
#define SDT_PRIVATE_OPENS(token) (SDT_PRIVATE_OPENING, SDT_PRIVATE_TOKEN_FIELD, SDT_PRIVATE_TOKEN, token)
#define SDT_PRIVATE_CLOSES(token) (SDT_PRIVATE_CLOSING, SDT_PRIVATE_TOKEN_FIELD, SDT_PRIVATE_TOKEN, token)
#define SDT_PRIVATE_PART_INPUTS(bits, fields, inputs, token) inputs(token)
#define SDT_PRIVATE_NO_TOKEN(token)
#define SDT_PRIVATE_TOKEN(token) , [sdt_token] "m"(token)

/* `semaphore` is assembly: an address, and then any directives that it needs. `names` is as from
 * SDT_PRIVATE_TEXTS. `written` is how many arguments the user gave.
 */
#define SDT_PRIVATE_SITE(take, semaphore, names, ...) \
  SDT_PRIVATE_PART_SITE(SDT_PRIVATE_ALONE, 0, take, semaphore, names, __VA_ARGS__)
#define SDT_PRIVATE_PART_SITE(part, written, take, semaphore, names, ...) \
  SDT_PRIVATE_SITE_(part, written, take, semaphore, names, __COUNTER__, __VA_ARGS__)
#define SDT_PRIVATE_LABELS_OF(provider, name, ...) SDT_PRIVATE_LABELS(provider, name)

/* The NOP is inside the expression that evaluates the arguments, so C++ temporaries outlive it. */
#define SDT_PRIVATE_SITE_(part, written, take, semaphore, names, serial, ...)                 \
  do {                                                                                        \
    SDT_PRIVATE_BEGIN                                                                         \
      SDT_PRIVATE_EACH(SDT_PRIVATE_DECLARE, take, __VA_ARGS__)                                \
      enum {                                                                                  \
        sdt_private_views = 0 SDT_PRIVATE_EACH(SDT_PRIVATE_ADD_VIEW, ~, __VA_ARGS__),         \
        sdt_private_operands = SDT_PRIVATE_COUNT(__VA_ARGS__) + sdt_private_views,            \
        sdt_private_codes = 0 SDT_PRIVATE_EACH(SDT_PRIVATE_OR_CODE, ~, __VA_ARGS__)           \
      };                                                                                      \
      SDT_PRIVATE_ASSERT(sdt_private_operands <= 12 && written <= 12,                         \
          "a marker takes at most 12 arguments, and a string_view counts as two, as bytes do"); \
      SDT_PRIVATE_ASSERT(sdt_private_operands > 0 || SDT_PRIVATE_FIRST part / 64 ||           \
                             !SDT_PRIVATE_FIRST part,                                         \
          "SDT_SPAN_BEGIN and SDT_SPAN_END need a first argument, by which they pair");       \
      SDT_PRIVATE_EACH(SDT_PRIVATE_EVALUATE, take, __VA_ARGS__)                               \
      SDT_PRIVATE_AT_RUN_TIME(__extension__({                                                 \
        SDT_PRIVATE_EXPOSE_MEMORY                                                             \
        SDT_PRIVATE_NAMES_OF(serial, SDT_PRIVATE_UNWRAP names)                                \
        SDT_PRIVATE_FIRE(part, semaphore, serial, __VA_ARGS__)                                \
        SDT_PRIVATE_EXPOSE_MEMORY                                                             \
      }));                                                                                    \
    SDT_PRIVATE_END                                                                           \
  } while (0)
#define SDT_PRIVATE_NAMES_OF(...) SDT_PRIVATE_NAMES(__VA_ARGS__)
#define SDT_PRIVATE_ADD_VIEW(c, i, x) + SDT_PRIVATE_IS_VIEW(SDT_PRIVATE_CODE(i))
#define SDT_PRIVATE_OR_CODE(c, i, x) | SDT_PRIVATE_CODE(i)

#ifdef __clang__

/* Clang assumes that every volatile asm reads memory. */
#define SDT_PRIVATE_EXPOSE_MEMORY

#else

#if !defined(__cplusplus)
#define SDT_PRIVATE_NULL 0
#elif __cplusplus >= 201103L
#define SDT_PRIVATE_NULL nullptr
#else
#define SDT_PRIVATE_NULL __null
#endif

/* A tracer follows pointers, so what they reach must be in memory at the NOP. This reads from an
 * unknown address, with no instruction; a "memory" clobber would also force reloads afterwards.
 */
#define SDT_PRIVATE_EXPOSE_MEMORY                                 \
  if ((sdt_private_codes & SDT_PRIVATE_POINTER) || sdt_private_views != 0) { \
    const char(*sdt_private_anywhere)[] = SDT_PRIVATE_NULL;                      \
    __asm__ __volatile__("" : "=r"(sdt_private_anywhere));        \
    __asm__ __volatile__("" : : "m"(*sdt_private_anywhere));      \
  }

#endif

/* %n prints a constant negated and bare, on every processor. */
#define SDT_PRIVATE_CODE_TEXT(i) "%n[code" #i "]"
#define SDT_PRIVATE_CODE_INPUT(c, i, x) , [code##i] "n"(-SDT_PRIVATE_CODE(i))
#define SDT_PRIVATE_CODE_FIELD(serial, i, x) \
  ".uleb128 " SDT_PRIVATE_CODE_TEXT(i) "\n" SDT_PRIVATE_NAME_FIELD(serial, i)

/* `place(operand, index)` is the text that says where an operand lies. */
#define SDT_PRIVATE_OPERAND(place, i, x) \
  SDT_PRIVATE_OPERAND_SIZE(#i, SDT_PRIVATE_CODE_TEXT(i)) place("bits" #i, #i)
#define SDT_PRIVATE_LENGTH_OPERAND(place, k, count)                      \
  ".if %n[sdt_views] > " #k "\n"                                             \
  SDT_PRIVATE_OPERAND_SIZE("1", SDT_PRIVATE_TEXT(__SIZEOF_POINTER__))    \
  place("length" #k, SDT_PRIVATE_TEXT(count) " + " #k)                   \
  ".endif\n"

#define SDT_PRIVATE_EMIT(part, semaphore, serial, place, inputs, ...)                         \
  SDT_PRIVATE_ASM("990: " SDT_PRIVATE_NOP "\n" SDT_PRIVATE_PADDING                            \
                  SDT_PRIVATE_STAPSDT_NOTE(semaphore, SDT_PRIVATE_LABELS_OF(__VA_ARGS__, ~),  \
                      SDT_PRIVATE_EACH(SDT_PRIVATE_OPERAND, place, __VA_ARGS__)               \
                      SDT_PRIVATE_EACH_LENGTH(place##_LENGTH, __VA_ARGS__))                   \
                  SDT_PRIVATE_SITE_NOTE("%n[sdt_head]", SDT_PRIVATE_NAMES_KEY(serial)         \
                      SDT_PRIVATE_EACH(SDT_PRIVATE_CODE_FIELD, serial, __VA_ARGS__)           \
                      SDT_PRIVATE_SECOND part)                                                \
                  :                                                                           \
                  : [sdt_views] "n"(-sdt_private_views),                                      \
                    [sdt_head] "n"(-(SDT_PRIVATE_LABELS_SIZE(__VA_ARGS__, ~) * 256 +          \
                                     SDT_PRIVATE_NAMES_FLAG + SDT_PRIVATE_FIRST part +        \
                                     SDT_PRIVATE_COUNT(__VA_ARGS__)))                         \
                    SDT_PRIVATE_EACH(SDT_PRIVATE_CODE_INPUT, ~, __VA_ARGS__)                  \
                    SDT_PRIVATE_UNWRAP inputs SDT_PRIVATE_PART_INPUTS part                    \
                  : "cc");

/* A register is the one form that perf, bpftrace, gdb and SystemTap all read rightly. */
#define SDT_PRIVATE_IN_REGISTER(operand, index) SDT_PRIVATE_WRITE_REGISTER(operand)
#define SDT_PRIVATE_IN_REGISTER_LENGTH(k, ...) \
  SDT_PRIVATE_LENGTH_OPERAND(SDT_PRIVATE_IN_REGISTER, k, ~)
#define SDT_PRIVATE_BITS_INPUT(c, i, x) , [bits##i] "r"(SDT_PRIVATE_BITS(i))
#define SDT_PRIVATE_LENGTH_INPUT(k, ...) , [length##k] "nr"(SDT_PRIVATE_LENGTH(k, __VA_ARGS__))
#define SDT_PRIVATE_FIRE_IN_REGISTERS(part, semaphore, serial, ...)                      \
  SDT_PRIVATE_EMIT(part, semaphore, serial, SDT_PRIVATE_IN_REGISTER,                     \
                   (SDT_PRIVATE_EACH(SDT_PRIVATE_BITS_INPUT, ~, __VA_ARGS__)            \
                    SDT_PRIVATE_EACH_LENGTH(SDT_PRIVATE_LENGTH_INPUT, __VA_ARGS__)),    \
                   __VA_ARGS__)

#ifndef SDT_PRIVATE_SLOT_BEFORE

#define SDT_PRIVATE_FIRE SDT_PRIVATE_FIRE_IN_REGISTERS

#else

/* A 32-bit processor has few registers, and a note cannot name a pair of them. With many operands
 * or a wide one, all go in eight-byte slots on the stack.
 */
#define SDT_PRIVATE_FIRE(part, semaphore, serial, ...)                                         \
  if (sdt_private_operands <= 4 && !(sdt_private_codes & 8)) {                                \
    SDT_PRIVATE_FIRE_IN_REGISTERS(part, semaphore, serial, __VA_ARGS__)                        \
  } else {                                                                                    \
    const __UINT64_TYPE__ sdt_private_slots[] = {                                             \
        SDT_PRIVATE_EACH(SDT_PRIVATE_BITS_SLOT, ~, __VA_ARGS__)                               \
        SDT_PRIVATE_EACH_LENGTH(SDT_PRIVATE_LENGTH_SLOT, __VA_ARGS__) 0};                     \
    SDT_PRIVATE_EMIT(part, semaphore, serial, SDT_PRIVATE_IN_SLOT,                             \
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
