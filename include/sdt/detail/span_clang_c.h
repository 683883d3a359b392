/* Private to <sdt/probe.h>: the end of SDT_SPAN in Clang's C, where a macro in a block cannot
 * define the function that runs when the block is left.
 */
#ifndef SDT_PRIVATE_SPAN_CLANG_C_H
#define SDT_PRIVATE_SPAN_CLANG_C_H

#pragma GCC system_header

#include "written.h"

/* clang-format off */

#define SDT_PRIVATE_DONE_HEAD(labels_size) ((labels_size) * 256 + SDT_PRIVATE_CLOSING)

#ifdef __OPTIMIZE__

/* One function serves all spans. Once it is inlined, the characters of the name are constants. */
struct sdt_private_span {
  const char* sdt_token;
  const char* sdt_labels;
  int sdt_size;
};

#define SDT_PRIVATE_GUARD(token, guard, leave, provider, done)                            \
  SDT_PRIVATE_GUARD_(token, guard, SDT_PRIVATE_TEXT(provider) "\0" SDT_PRIVATE_TEXT(done))
#define SDT_PRIVATE_GUARD_(token, guard, labels)                                          \
  __extension__ SDT_PRIVATE_ASSERT(sizeof(labels) <= 80,                                  \
      "a span's provider and name may have 72 characters together");                      \
  const struct sdt_private_span guard __attribute__((__cleanup__(sdt_private_leave), __unused__)) = \
      {&token, labels, sizeof(labels)}

/* A character plus one, or 0 past the end. */
#define SDT_PRIVATE_LABEL_INPUT(k) \
  "n"((k) < span->sdt_size ? -1 - (span->sdt_labels[k] & 255) : 0),
#define SDT_PRIVATE_LABEL_FIELD(k) ".if %n" #k "\n.byte %n" #k " - 1\n.endif\n"
#define SDT_PRIVATE_TEN(f, t) \
  f(t##0) f(t##1) f(t##2) f(t##3) f(t##4) f(t##5) f(t##6) f(t##7) f(t##8) f(t##9)
#define SDT_PRIVATE_EIGHTY(f)                                                             \
  SDT_PRIVATE_TEN(f, ) SDT_PRIVATE_TEN(f, 1) SDT_PRIVATE_TEN(f, 2) SDT_PRIVATE_TEN(f, 3)  \
  SDT_PRIVATE_TEN(f, 4) SDT_PRIVATE_TEN(f, 5) SDT_PRIVATE_TEN(f, 6) SDT_PRIVATE_TEN(f, 7)

static __inline__ __attribute__((__always_inline__, __no_instrument_function__, __unused__))
void sdt_private_leave(const struct sdt_private_span* span) {
  SDT_PRIVATE_ASM("990: " SDT_PRIVATE_NOP "\n" SDT_PRIVATE_PADDING
                  SDT_PRIVATE_STAPSDT_NOTE("0", SDT_PRIVATE_EIGHTY(SDT_PRIVATE_LABEL_FIELD), )
                  SDT_PRIVATE_SITE_NOTE("%n[sdt_head]", SDT_PRIVATE_TOKEN_FIELD)
                  :
                  : SDT_PRIVATE_EIGHTY(SDT_PRIVATE_LABEL_INPUT)
                    [sdt_head] "n"(-SDT_PRIVATE_DONE_HEAD(span->sdt_size)),
                    [sdt_token] "m"(*span->sdt_token)
                  : "cc");
}

#elif defined(SDT_PRIVATE_FIRST_PARAMETER)

/* Nothing is constant without optimisation, so the marker gets a function, written in assembly. */
#undef SDT_PRIVATE_DECLARE_TOKEN
#define SDT_PRIVATE_DECLARE_TOKEN(token)
#undef SDT_PRIVATE_SPAN_
#define SDT_PRIVATE_SPAN_(token, guard, leave, provider, done, ...)                       \
  SDT_PRIVATE_SPAN_BY_CALL(token, leave, "sdt_span." SDT_PRIVATE_TEXT(provider) "." SDT_PRIVATE_TEXT(done), \
                           provider, done, __VA_ARGS__)
#define SDT_PRIVATE_SPAN_BY_CALL(token, leave, symbol, provider, done, ...)               \
  extern SDT_PRIVATE_IN_REGISTERS void leave(char*) __asm__(symbol)                       \
      __attribute__((__visibility__("hidden"), __nothrow__));                             \
  SDT_PRIVATE_ASM(SDT_PRIVATE_ONCE(symbol, ".text." symbol, "ax", symbol, "4",            \
      "990: " SDT_PRIVATE_NOP "\n" SDT_PRIVATE_PADDING "ret\n"                            \
      SDT_PRIVATE_STAPSDT_NOTE("0", SDT_PRIVATE_LABELS(provider, done), )                 \
      SDT_PRIVATE_SITE_NOTE("%n0", ".asciz \"" SDT_PRIVATE_FIRST_PARAMETER "\"\n"))       \
      : : "n"(-SDT_PRIVATE_DONE_HEAD(SDT_PRIVATE_LABELS_SIZE(provider, done, ~))));       \
  char token __attribute__((__cleanup__(leave))) = 0;                                     \
  SDT_PRIVATE_HALF(SDT_PRIVATE_OPENS(token), __start, __VA_ARGS__)

#else

#define SDT_PRIVATE_GUARD(...) \
  __extension__ SDT_PRIVATE_ASSERT(0, "on this processor, Clang needs -O1 or more for SDT_SPAN in C")

#endif

/* clang-format on */

#endif
