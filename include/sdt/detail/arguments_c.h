/* Private to <sdt/probe.h>: an argument's code and bits, in C. site.h says what each macro is. */
#ifndef SDT_PRIVATE_ARGUMENTS_C_H
#define SDT_PRIVATE_ARGUMENTS_C_H

#include "notes.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): these macros make declarations and fragments. */
/* clang-format off */
#define SDT_PRIVATE_BEGIN __extension__({
#define SDT_PRIVATE_END });
/* clang-format on */

/* In strict C99, glibc makes _Static_assert(...) a macro that drops the message. */
#define SDT_PRIVATE_ASSERT(condition, message) \
  _Static_assert SDT_PRIVATE_NOTHING(condition, message)

#define SDT_PRIVATE_HAS_TYPE(v, type) __builtin_types_compatible_p(__typeof__(v), type)
/* Classes 1 to 4 are integers, characters, enums and bools. A float itself would upset
 * -Wdouble-promotion.
 */
#define SDT_PRIVATE_CLASS(v) \
  __builtin_classify_type(__builtin_choose_expr(SDT_PRIVATE_HAS_TYPE(v, float), 0.0, v))
#define SDT_PRIVATE_IS_INTEGER(v) ((unsigned)SDT_PRIVATE_CLASS(v) - 1 < 4)
#define SDT_PRIVATE_IS_POINTER(v) (SDT_PRIVATE_CLASS(v) == 5)
#define SDT_PRIVATE_IS_FLOAT(v) (SDT_PRIVATE_CLASS(v) == 8 && sizeof(v) >= 4)
#define SDT_PRIVATE_IS_STRING(v) \
  (SDT_PRIVATE_HAS_TYPE(v, char*) || SDT_PRIVATE_HAS_TYPE(v, const char*))

/* Both arms of __builtin_choose_expr must compile, so each gets a value of the class it expects. */
#define SDT_PRIVATE_AS_INTEGER(v) __builtin_choose_expr(SDT_PRIVATE_IS_INTEGER(v), v, 0U)
#define SDT_PRIVATE_AS_POINTER(v) __builtin_choose_expr(SDT_PRIVATE_IS_POINTER(v), v, 0U)
#define SDT_PRIVATE_AS_FLOAT(v) __builtin_choose_expr(SDT_PRIVATE_IS_FLOAT(v), v, 0.0F)

/* An array of unknown or variable size is compatible with one of size 0, and has no capacity. */
#define SDT_PRIVATE_IS_CHARS(type, size)             \
  (__builtin_types_compatible_p(type, char[size]) || \
   __builtin_types_compatible_p(type, const char[size]))
#define SDT_PRIVATE_ARRAY_SIZE(type)                                                            \
  sizeof(*__builtin_choose_expr(SDT_PRIVATE_IS_CHARS(type, ) && !SDT_PRIVATE_IS_CHARS(type, 0), \
                                (type*)0, ""))

/* `x` is not evaluated here. It is looked at only as a string, as typeof refuses a bit-field. */
#define SDT_PRIVATE_CODE_OF(v, x)                                                                 \
  (sizeof(v) + (SDT_PRIVATE_IS_STRING(v)                                                          \
                    ? SDT_PRIVATE_STRING +                                                        \
                          SDT_PRIVATE_CAPACITY(SDT_PRIVATE_ARRAY_SIZE(                            \
                              __typeof__(__builtin_choose_expr(SDT_PRIVATE_IS_STRING(v), x, 0)))) \
                : SDT_PRIVATE_IS_POINTER(v)                             ? SDT_PRIVATE_POINTER     \
                : SDT_PRIVATE_IS_FLOAT(v)                               ? SDT_PRIVATE_FLOAT       \
                : SDT_PRIVATE_HAS_TYPE(v, _Bool)                        ? SDT_PRIVATE_BOOL        \
                : (double)(__typeof__(SDT_PRIVATE_AS_INTEGER(v)))-1 < 0 ? SDT_PRIVATE_SIGNED      \
                                                                        : 0))

#define SDT_PRIVATE_BITS_OF(v)                                                              \
  __builtin_choose_expr(                                                                    \
      SDT_PRIVATE_IS_FLOAT(v),                                                              \
      __builtin_choose_expr(sizeof(v) == 4, SDT_PRIVATE_PUN(float, __UINT32_TYPE__, v),     \
                            SDT_PRIVATE_PUN(double, __UINT64_TYPE__, v)),                   \
      __builtin_choose_expr(                                                                \
          SDT_PRIVATE_IS_POINTER(v), (__UINTPTR_TYPE__)SDT_PRIVATE_AS_POINTER(v),           \
          __builtin_choose_expr(sizeof(v) <= 4, (__UINT32_TYPE__)SDT_PRIVATE_AS_INTEGER(v), \
                                (__UINT64_TYPE__)SDT_PRIVATE_AS_INTEGER(v))))
#define SDT_PRIVATE_PUN(from, to, v) \
  ((union {                          \
    from sdt_value;                  \
    to sdt_bits;                     \
  }){(from)SDT_PRIVATE_AS_FLOAT(v)}) \
      .sdt_bits

#define SDT_PRIVATE_FITS(v)                                                               \
  ((SDT_PRIVATE_IS_INTEGER(v) || SDT_PRIVATE_IS_POINTER(v) || SDT_PRIVATE_IS_FLOAT(v)) && \
   sizeof(v) <= 8)

/* The comma turns an array into a pointer, and a bit-field into a value. */
#define SDT_PRIVATE_TAKE_KNOWN(v, x) __auto_type v = ((void)0, (x));

#define SDT_PRIVATE_DECLARE(take, i, x) SDT_PRIVATE_DECLARE_(take, sdt_private_argument##i, i, x)
#define SDT_PRIVATE_DECLARE_(take, v, i, x)                                                   \
  take(v, x) SDT_PRIVATE_ASSERT(                                                              \
      SDT_PRIVATE_FITS(v),                                                                    \
      "a marker's argument must be an integer of up to 64 bits, a bool, an enum, a float, a " \
      "double, a pointer or an array; pass a member or an address, or cast it");              \
  enum { sdt_private_code##i = SDT_PRIVATE_CODE_OF(v, (x)) };                                 \
  __auto_type sdt_private_bits##i = SDT_PRIVATE_BITS_OF(v);

#define SDT_PRIVATE_EVALUATE(take, i, x)
#define SDT_PRIVATE_CODE(i) sdt_private_code##i
#define SDT_PRIVATE_BITS(i) sdt_private_bits##i
#define SDT_PRIVATE_EACH_LENGTH(f, ...)

/* NOLINTEND(bugprone-macro-parentheses) */
#endif
