/* What the headers that sdt-dtrace writes are made of. Projects may keep such a header, so unlike
 * the rest of detail/, the SDT_GENERATED1_* macros keep their meaning.
 */
#ifndef SDT_PRIVATE_GENERATED_H
#define SDT_PRIVATE_GENERATED_H

#pragma GCC system_header

#include "../compat/sys/sdt.h"
#include "preprocessor.h"

#ifdef SDT_DISABLE

#define SDT_GENERATED1_SEMAPHORE(symbol)
#define SDT_GENERATED1_ENABLED(symbol) 0
#define SDT_GENERATED1_PROBE(names, ...) SDT_PRIVATE_IGNORE(__VA_ARGS__)
#define SDT_GENERATED1_UNDECLARED(...) SDT_PRIVATE_IGNORE(__VA_ARGS__)

#else

#include "compat_arguments.h"
#include "site.h"

#ifdef __cplusplus
#define SDT_PRIVATE_EXTERN extern "C"
#else
#define SDT_PRIVATE_EXTERN extern
#endif

/* `sdt-dtrace -G` defines it. */
#define SDT_GENERATED1_SEMAPHORE(symbol) \
  SDT_PRIVATE_EXTERN unsigned short symbol __attribute__((__section__(".probes")));
/* Volatile, or a loop would never see a tracer arrive. */
#define SDT_GENERATED1_ENABLED(symbol) __builtin_expect(*(volatile unsigned short*)&symbol, 0)

/* `names` is (~, ~, "first", "second"). */
#define SDT_GENERATED1_PROBE(names, ...)                                                         \
  SDT_PRIVATE_SITE(SDT_PRIVATE_TAKE_ANY, SDT_PRIVATE_GENERATED_SEMAPHORE(__VA_ARGS__, ~), names, \
                   __VA_ARGS__)
/* Some builds edit the generated header to undefine this, and then need not link the semaphores. */
#ifdef _SDT_HAS_SEMAPHORES
#define SDT_PRIVATE_GENERATED_SEMAPHORE(provider, name, ...) \
  SDT_PRIVATE_NAMED_SEMAPHORE(provider, name)
#else
#define SDT_PRIVATE_GENERATED_SEMAPHORE(...) "0"
#endif
/* For a marker with several declarations: the arguments speak for themselves. */
#define SDT_GENERATED1_UNDECLARED(...) \
  SDT_GENERATED1_PROBE(SDT_PRIVATE_TEXTS(__VA_ARGS__), __VA_ARGS__)

#endif

/* Conversions to a declared type. SystemTap checks none, so these take a pointer for an integer and
 * the reverse. They are here because build systems edit the spelling of types in generated headers.
 */
#define SDT_GENERATED1_INT(bits, x) ((__INT##bits##_TYPE__)(long long)(x))
#define SDT_GENERATED1_UINT(bits, x) ((__UINT##bits##_TYPE__)(unsigned long long)(x))
#define SDT_GENERATED1_FLOAT(x) ((float)(x))
#define SDT_GENERATED1_DOUBLE(x) ((double)(x))
#define SDT_GENERATED1_POINTER(x) ((const void*)(__UINTPTR_TYPE__)(x))
#define SDT_GENERATED1_STRING(x) ((const char*)(__UINTPTR_TYPE__)(x))
#ifdef __cplusplus
#define SDT_GENERATED1_BOOL(x) ((bool)(x))
#else
#define SDT_GENERATED1_BOOL(x) ((_Bool)(x))
#endif

#endif
