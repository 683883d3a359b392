/* Static markers for C99 and C++11 onwards, with GCC and Clang on Linux. Nothing to link.
 *
 *   SDT_PROBE(provider, name, args...);
 *     A marker with up to 12 arguments, each evaluated once, from left to right. While nobody
 *     listens it costs a NOP, and having the arguments in registers. Tracers call an argument as
 *     it is written.
 *
 *   SDT_PROBE_ENABLED(provider, name)
 *     Whether a tracer listens to this marker in this executable or shared library. The answer
 *     may change at any moment, so use it only to skip work that the marker alone needs.
 *
 *   SDT_PROBE_LAZY(provider, name, args...);
 *     A marker whose arguments are evaluated only while a tracer listens.
 *
 *   SDT_SPAN(provider, name, args...);
 *     The marker name__start now, and name__done when the enclosing block is left.
 *
 *   SDT_SPAN_BEGIN(provider, name, id, args...);
 *   SDT_SPAN_END(provider, name, id, args...);
 *     The same two markers, on any threads. Those with equal ids make a pair.
 *
 *   SDT_ARG(name, value)       an argument with a name of your choice
 *   SDT_BYTES(pointer, size)   an argument of raw bytes, which counts as two
 *
 * An argument is an integer, bool, enum, float, double, pointer or array. Pointers to plain `char`
 * and arrays of it are strings. C++ adds strings and their views, spans of bytes, durations, smart
 * pointers, atomics, and each type for which argument-dependent lookup finds sdt_argument(x).
 *
 * With SDT_DISABLE defined, the macros make no code and evaluate nothing.
 *
 * These names are the whole interface. What is under detail/, and every name that starts with
 * SDT_PRIVATE or sdt_private, may change in any release.
 */
#ifndef SDT_PROBE_H
#define SDT_PROBE_H

#include "detail/preprocessor.h"

/* The provider and name are part of `...`, which standard C99 and C++11 do not allow to be empty.
 */
#ifdef SDT_DISABLE

#define SDT_PROBE(...) SDT_PRIVATE_IGNORE(__VA_ARGS__)
#define SDT_PROBE_ENABLED(provider, name) 0
#define SDT_SPAN(...) SDT_PRIVATE_IGNORE(__VA_ARGS__)
#define SDT_SPAN_BEGIN(...) SDT_PRIVATE_IGNORE(__VA_ARGS__)
#define SDT_SPAN_END(...) SDT_PRIVATE_IGNORE(__VA_ARGS__)
#define SDT_ARG(name, ...) (__VA_ARGS__)
#define SDT_BYTES(pointer, size) (SDT_PRIVATE_DISCARD(pointer), (size))

#else

#include "detail/span.h"
#include "detail/written.h"

#define SDT_PROBE(...) SDT_PRIVATE_WRITTEN(SDT_PRIVATE_ALONE, __VA_ARGS__)
#define SDT_PROBE_ENABLED(provider, name) SDT_PRIVATE_IS_RAISED(provider, name)
#define SDT_SPAN(...) SDT_PRIVATE_SPAN(__VA_ARGS__)
#define SDT_SPAN_BEGIN(...) SDT_PRIVATE_HALF(SDT_PRIVATE_BEGINS, __start, __VA_ARGS__)
#define SDT_SPAN_END(...) SDT_PRIVATE_HALF(SDT_PRIVATE_ENDS, __done, __VA_ARGS__)
#define SDT_ARG(name, ...) SDT_PRIVATE_ARG(#name, __VA_ARGS__)
#define SDT_BYTES(pointer, size) SDT_PRIVATE_BYTES_ARG(#pointer, pointer, size)

#endif

#define SDT_PROBE_LAZY(...)                                                                       \
  do {                                                                                            \
    if (SDT_PROBE_ENABLED(SDT_PRIVATE_FIRST(__VA_ARGS__, ~), SDT_PRIVATE_SECOND(__VA_ARGS__, ~))) \
      SDT_PROBE(__VA_ARGS__);                                                                     \
  } while (0)

#endif
