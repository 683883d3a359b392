/* Private to <sdt/probe.h>: an argument's code and bits, in C. site.h says what each macro is. */
#ifndef SDT_PRIVATE_ARGUMENTS_C_H
#define SDT_PRIVATE_ARGUMENTS_C_H

#pragma GCC system_header

#include "notes.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): these macros make declarations and fragments. */
/* clang-format off */
#define SDT_PRIVATE_BEGIN __extension__({
#define SDT_PRIVATE_END });
/* clang-format on */

#define SDT_PRIVATE_IS_COMPILING 0
#define SDT_PRIVATE_AT_RUN_TIME(expression) expression

/* In strict C99, glibc makes _Static_assert(...) a macro that drops the message. */
#define SDT_PRIVATE_ASSERT(condition, message) \
  _Static_assert SDT_PRIVATE_NOTHING(condition, message)

#define SDT_PRIVATE_IF_NAME_FITS(size, x) \
  __builtin_choose_expr(                  \
      sizeof(struct { int the_name_in_SDT_ARG_may_have_29_characters : size <= 30; }), x, 0)

struct sdt_private_bytes;
#define SDT_PRIVATE_AS_BYTES(x) ((const struct sdt_private_bytes*)(1 ? (x) : (const void*)0))

#define SDT_PRIVATE_HAS_TYPE(v, type) __builtin_types_compatible_p(__typeof__(v), type)

#if __STDC_VERSION__ > 201710L && (__GNUC__ >= 13 || __clang_major__ >= 16)
#define SDT_PRIVATE_IS_NULLPTR(v) SDT_PRIVATE_HAS_TYPE(v, __typeof__(nullptr))
#else
#define SDT_PRIVATE_IS_NULLPTR(v) 0
#endif

/* What __builtin_classify_type() says. A float itself would upset -Wdouble-promotion. */
#define SDT_PRIVATE_CLASS(v) \
  __builtin_classify_type(__builtin_choose_expr(SDT_PRIVATE_HAS_TYPE(v, float), 0.0, v))
/* Classes 1 to 4 are integers, characters, enums and bools, and 18 is _BitInt. An older Clang has
 * no class for that, nor for a vector, whose comparisons are not of type int.
 */
#define SDT_PRIVATE_IS_INTEGER(class, v)         \
  ((unsigned)class - 1 < 4 || class == 18 ||     \
   (class == -1 && !SDT_PRIVATE_IS_NULLPTR(v) && \
    SDT_PRIVATE_HAS_TYPE(__builtin_choose_expr(class == -1, v, 0) == 0, int)))
/* 1 for an integer, 2 for a pointer, 3 for a float or a double, 4 for nullptr, or 0. */
#define SDT_PRIVATE_SORT(class, v)        \
  (sizeof(v) > 8                      ? 0 \
   : SDT_PRIVATE_IS_NULLPTR(v)        ? 4 \
   : class == 5                       ? 2 \
   : SDT_PRIVATE_IS_INTEGER(class, v) ? 1 \
                                      : 3 * (class == 8 && sizeof(v) >= 4))
#define SDT_PRIVATE_SORT_OF(v) SDT_PRIVATE_SORT(SDT_PRIVATE_CLASS(v), v)

#define SDT_PRIVATE_IS_STRING(v) \
  (SDT_PRIVATE_HAS_TYPE(v, char*) || SDT_PRIVATE_HAS_TYPE(v, const char*))

/* Both arms of __builtin_choose_expr must compile, so each gets a value of the sort it expects. */
#define SDT_PRIVATE_AS(wanted, sort, v) __builtin_choose_expr(sort == wanted, v, 0U)

/* An array of unknown or variable size is compatible with one of size 0, and has no capacity. */
#define SDT_PRIVATE_IS_CHARS(type, size)             \
  (__builtin_types_compatible_p(type, char[size]) || \
   __builtin_types_compatible_p(type, const char[size]))
#define SDT_PRIVATE_ARRAY_SIZE(type)                                                            \
  sizeof(*__builtin_choose_expr(SDT_PRIVATE_IS_CHARS(type, ) && !SDT_PRIVATE_IS_CHARS(type, 0), \
                                (type*)0, ""))
/* `x` is not evaluated here. It is looked at only as a string, as typeof refuses a bit-field. */
#define SDT_PRIVATE_STRING_TYPE(v, x) \
  __typeof__(__builtin_choose_expr(SDT_PRIVATE_IS_STRING(v), x, 0))

#define SDT_PRIVATE_CODE_OF(sort, v, array_size)                                                 \
  (sizeof(v) + (SDT_PRIVATE_IS_STRING(v) ? SDT_PRIVATE_STRING + SDT_PRIVATE_CAPACITY(array_size) \
                : SDT_PRIVATE_HAS_TYPE(v, const struct sdt_private_bytes*) ? SDT_PRIVATE_BYTES   \
                : sort == 3                                                ? SDT_PRIVATE_FLOAT   \
                : sort != 1                                                ? SDT_PRIVATE_POINTER \
                : SDT_PRIVATE_HAS_TYPE(v, _Bool)                           ? SDT_PRIVATE_BOOL    \
                : (double)(__typeof__(SDT_PRIVATE_AS(1, sort, v)))-1 < 0   ? SDT_PRIVATE_SIGNED  \
                                                                           : 0))

#define SDT_PRIVATE_BITS_OF(sort, v)                                                            \
  __builtin_choose_expr(                                                                        \
      sort == 3,                                                                                \
      __builtin_choose_expr(sizeof(v) == 4, SDT_PRIVATE_PUN(float, SDT_PRIVATE_AS(3, sort, v)), \
                            SDT_PRIVATE_PUN(double, SDT_PRIVATE_AS(3, sort, v))),               \
      __builtin_choose_expr(                                                                    \
          sort != 1, (__UINTPTR_TYPE__)SDT_PRIVATE_AS(2, sort, v),                              \
          __builtin_choose_expr(sizeof(v) <= 4, (__UINT32_TYPE__)SDT_PRIVATE_AS(1, sort, v),    \
                                (__UINT64_TYPE__)SDT_PRIVATE_AS(1, sort, v))))
#define SDT_PRIVATE_PUN(type, v) ((union sdt_private_##type){(type)v}).sdt_bits
union sdt_private_float {
  float sdt_value;
  __UINT32_TYPE__ sdt_bits;
};
union sdt_private_double {
  double sdt_value;
  __UINT64_TYPE__ sdt_bits;
};

/* The comma turns an array into a pointer, and a bit-field into a value. */
#define SDT_PRIVATE_TAKE_KNOWN(v, x) __auto_type v = ((void)0, (x));

#define SDT_PRIVATE_DECLARE(take, i, x) SDT_PRIVATE_DECLARE_(take, sdt_private_argument##i, i, x)
#define SDT_PRIVATE_DECLARE_(take, v, i, x)                                                   \
  take(v, x) typedef SDT_PRIVATE_STRING_TYPE(v, (x)) sdt_private_type##i;                     \
  enum {                                                                                      \
    sdt_private_class##i = SDT_PRIVATE_CLASS(v),                                              \
    sdt_private_sort##i = SDT_PRIVATE_SORT(sdt_private_class##i, v),                          \
    sdt_private_size##i = SDT_PRIVATE_ARRAY_SIZE(sdt_private_type##i),                        \
    sdt_private_code##i = SDT_PRIVATE_CODE_OF(sdt_private_sort##i, v, sdt_private_size##i)    \
  };                                                                                          \
  SDT_PRIVATE_ASSERT(                                                                         \
      sdt_private_sort##i != 0,                                                               \
      "a marker's argument must be an integer of up to 64 bits, a bool, an enum, a float, a " \
      "double, a pointer or an array; pass a member or an address, or cast it");              \
  __auto_type sdt_private_bits##i = SDT_PRIVATE_BITS_OF(sdt_private_sort##i, v);

#define SDT_PRIVATE_EVALUATE(take, i, x)
#define SDT_PRIVATE_CODE(i) sdt_private_code##i
#define SDT_PRIVATE_BITS(i) sdt_private_bits##i
#define SDT_PRIVATE_EACH_LENGTH(f, ...)

/* NOLINTEND(bugprone-macro-parentheses) */
#endif
