/* Private to our <sys/sdt.h> and to generated headers: arguments of any type, in C. */
#ifndef SDT_PRIVATE_COMPAT_ARGUMENTS_H
#define SDT_PRIVATE_COMPAT_ARGUMENTS_H

#pragma GCC system_header

/* clang-format off */
#ifndef __cplusplus
/* What does not fit becomes a double, or its bytes if they make an integer, or its address. */
#define SDT_PRIVATE_TAKE_ANY(v, x) SDT_PRIVATE_TAKE_ANY_(v, v##_given, x)
#define SDT_PRIVATE_TAKE_ANY_(v, given, x)                                                  \
  SDT_PRIVATE_TAKE_KNOWN(given, x)                                                          \
  __auto_type v =                                                                           \
      __builtin_choose_expr(SDT_PRIVATE_SORT_OF(given), given,                              \
      __builtin_choose_expr(SDT_PRIVATE_HAS_TYPE(given, long double),                       \
                            (double)SDT_PRIVATE_AS(1, SDT_PRIVATE_HAS_TYPE(given, long double), given),                         \
      SDT_PRIVATE_IF_BITS(8, given, SDT_PRIVATE_IF_BITS(16, given,                          \
      SDT_PRIVATE_IF_BITS(32, given, SDT_PRIVATE_IF_BITS(64, given, (const void*)&given))))));
#define SDT_PRIVATE_IF_BITS(bits, v, otherwise) \
  __builtin_choose_expr(sizeof(v) * 8 == bits, *(const sdt_private_bytes##bits*)(const void*)&v, otherwise)
typedef __UINT8_TYPE__ __attribute__((__may_alias__)) sdt_private_bytes8;
typedef __UINT16_TYPE__ __attribute__((__may_alias__, __aligned__(1))) sdt_private_bytes16;
typedef __UINT32_TYPE__ __attribute__((__may_alias__, __aligned__(1))) sdt_private_bytes32;
typedef __UINT64_TYPE__ __attribute__((__may_alias__, __aligned__(1))) sdt_private_bytes64;
#endif
/* clang-format on */

#endif
