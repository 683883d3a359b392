/* Static markers for C99 and C++11 onwards, with GCC and Clang on Linux. Nothing to link.
 *
 *   SDT_PROBE(provider, name, args...);
 *     A marker with up to 12 arguments, each evaluated once, from left to right. While nobody
 *     listens it costs a NOP, and having the arguments in registers. An argument that is a plain
 *     name gives tracers that name.
 *
 *   SDT_PROBE_ENABLED(provider, name)
 *     Whether a tracer listens to this marker in this executable or shared library. The answer
 *     may change at any moment, so use it only to skip work that the marker alone needs.
 *
 *   SDT_PROBE_LAZY(provider, name, args...);
 *     A marker whose arguments are evaluated only while a tracer listens.
 *
 * An argument is an integer, bool, enum, float, double, pointer, array, std::string or
 * std::string_view. Pointers to plain `char` and arrays of it are strings.
 *
 * With SDT_DISABLE defined, the macros make no code and evaluate nothing.
 *
 * These four names are the whole interface. What is under detail/, and every name that starts with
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

#else

#include "detail/site.h"

#define SDT_PROBE(...) SDT_PRIVATE_PROBE(SDT_PRIVATE_TEXTS(__VA_ARGS__), __VA_ARGS__)
#define SDT_PROBE_ENABLED(provider, name) SDT_PRIVATE_IS_RAISED(provider, name)

#endif

#define SDT_PROBE_LAZY(...)                                                                       \
  do {                                                                                            \
    if (SDT_PROBE_ENABLED(SDT_PRIVATE_FIRST(__VA_ARGS__, ~), SDT_PRIVATE_SECOND(__VA_ARGS__, ~))) \
      SDT_PROBE(__VA_ARGS__);                                                                     \
  } while (0)

#endif
