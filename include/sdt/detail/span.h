/* Private to <sdt/probe.h>: two markers that make a pair.
 *
 * The halves of SDT_SPAN share a token, a local variable that nobody reads or writes. Its address
 * is theirs alone while the block runs, and in a coroutine it stays the same on every thread.
 */
#ifndef SDT_PRIVATE_SPAN_H
#define SDT_PRIVATE_SPAN_H

#pragma GCC system_header

#include "written.h"

/* clang-format off */

#define SDT_PRIVATE_HALF(part, ending, ...)                       \
  SDT_PRIVATE_WRITTEN_AS(part, SDT_PRIVATE_FIRST(__VA_ARGS__, ~), \
                         SDT_PRIVATE_JOIN(SDT_PRIVATE_SECOND(__VA_ARGS__, ~), ending), __VA_ARGS__)

/* Clang's -Wpedantic objects to __COUNTER__, unless a system header has it. */
#define SDT_PRIVATE_SPAN(...) SDT_PRIVATE_NUMBERED_SPAN(__COUNTER__, __VA_ARGS__)
#define SDT_PRIVATE_NUMBERED_SPAN(serial, ...)                                          \
  SDT_PRIVATE_SPAN_(SDT_PRIVATE_JOIN(sdt_private_token, serial),                        \
                    SDT_PRIVATE_JOIN(sdt_private_guard, serial),                        \
                    SDT_PRIVATE_JOIN(sdt_private_leave, serial),                        \
                    SDT_PRIVATE_FIRST(__VA_ARGS__, ~),                                  \
                    SDT_PRIVATE_JOIN(SDT_PRIVATE_SECOND(__VA_ARGS__, ~), __done), __VA_ARGS__)
/* The guard comes last: if an argument throws, neither half fires. */
#define SDT_PRIVATE_SPAN_(token, guard, leave, provider, done, ...)  \
  SDT_PRIVATE_DECLARE_TOKEN(token)                                   \
  SDT_PRIVATE_HALF(SDT_PRIVATE_OPENS(token), __start, __VA_ARGS__);  \
  SDT_PRIVATE_GUARD(token, guard, leave, provider, done)
#define SDT_PRIVATE_CLOSE(token, provider, done) \
  SDT_PRIVATE_WRITTEN(SDT_PRIVATE_CLOSES(token), provider, done)

/* The asm passes for a store, so that no compiler warns of the reads. */
#define SDT_PRIVATE_DECLARE_TOKEN(token) \
  char token;                            \
  SDT_PRIVATE_AT_RUN_TIME(__extension__({ __asm__("" : "=m"(token)); }));

#if defined(__cplusplus)

#if defined(__cpp_constexpr_dynamic_alloc)
#define SDT_PRIVATE_DESTRUCTOR constexpr
#else
#define SDT_PRIVATE_DESTRUCTOR
#endif
#define SDT_PRIVATE_GUARD(token, guard, leave, provider, done)                       \
  const struct leave {                                                               \
    const char& sdt_token;                                                           \
    __attribute__((__no_instrument_function__)) SDT_PRIVATE_DESTRUCTOR ~leave() {    \
      SDT_PRIVATE_CLOSE(sdt_token, provider, done);                                  \
    }                                                                                \
  } guard __attribute__((__unused__)) = {token}

#elif !defined(__clang__)

/* A nested function that is only called needs no trampoline. */
#define SDT_PRIVATE_GUARD(token, guard, leave, provider, done)                       \
  __extension__ __inline__ __attribute__((__always_inline__, __no_instrument_function__)) \
  void leave(char* const* sdt_private_guard) {                                       \
    SDT_PRIVATE_CLOSE(**sdt_private_guard, provider, done);                          \
  }                                                                                  \
  char* const guard __attribute__((__cleanup__(leave), __unused__)) = &token

#else
#include "span_clang_c.h"
#endif

/* clang-format on */

#endif
