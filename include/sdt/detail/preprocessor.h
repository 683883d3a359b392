/* Private to <sdt/probe.h>: counting a marker's arguments and going through them. */
#ifndef SDT_PRIVATE_PREPROCESSOR_H
#define SDT_PRIVATE_PREPROCESSOR_H

#if defined(__GNUC__) && !defined(__ASSEMBLER__)
#pragma GCC system_header
#endif

#define SDT_PRIVATE_TEXT(x) SDT_PRIVATE_TEXT_(x)
#define SDT_PRIVATE_TEXT_(x) #x
#define SDT_PRIVATE_JOIN(a, b) SDT_PRIVATE_JOIN_(a, b)
#define SDT_PRIVATE_JOIN_(a, b) a##b
#define SDT_PRIVATE_UNWRAP(...) __VA_ARGS__
#define SDT_PRIVATE_NOTHING
#define SDT_PRIVATE_FIRST(a, ...) a
#define SDT_PRIVATE_SECOND(a, b, ...) b

/* The number of arguments after the provider and the name; 13 stands for "too many". */
#define SDT_PRIVATE_COUNT(...)                                                                     \
  SDT_PRIVATE_COUNT_(__VA_ARGS__, 13, 13, 13, 13, 13, 13, 13, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, \
                     2, 1, 0, ~)
#define SDT_PRIVATE_COUNT_(provider, name, a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, \
                           a13, a14, a15, a16, a17, a18, a19, count, ...)                         \
  count

/* SDT_PRIVATE_EACH(f, context, provider, name, args...) is f(context, index, arg) for each. */
#define SDT_PRIVATE_EACH(f, c, ...) \
  SDT_PRIVATE_JOIN(SDT_PRIVATE_EACH_, SDT_PRIVATE_COUNT(__VA_ARGS__))(f, c, __VA_ARGS__)
#define SDT_PRIVATE_EACH_0(f, c, p, n)
#define SDT_PRIVATE_EACH_1(f, c, p, n, a0) f(c, 0, a0)
#define SDT_PRIVATE_EACH_2(f, c, p, n, a0, a1) SDT_PRIVATE_EACH_1(f, c, p, n, a0) f(c, 1, a1)
#define SDT_PRIVATE_EACH_3(f, c, p, n, a0, a1, a2) \
  SDT_PRIVATE_EACH_2(f, c, p, n, a0, a1) f(c, 2, a2)
#define SDT_PRIVATE_EACH_4(f, c, p, n, a0, a1, a2, a3) \
  SDT_PRIVATE_EACH_3(f, c, p, n, a0, a1, a2) f(c, 3, a3)
#define SDT_PRIVATE_EACH_5(f, c, p, n, a0, a1, a2, a3, a4) \
  SDT_PRIVATE_EACH_4(f, c, p, n, a0, a1, a2, a3) f(c, 4, a4)
#define SDT_PRIVATE_EACH_6(f, c, p, n, a0, a1, a2, a3, a4, a5) \
  SDT_PRIVATE_EACH_5(f, c, p, n, a0, a1, a2, a3, a4) f(c, 5, a5)
#define SDT_PRIVATE_EACH_7(f, c, p, n, a0, a1, a2, a3, a4, a5, a6) \
  SDT_PRIVATE_EACH_6(f, c, p, n, a0, a1, a2, a3, a4, a5) f(c, 6, a6)
#define SDT_PRIVATE_EACH_8(f, c, p, n, a0, a1, a2, a3, a4, a5, a6, a7) \
  SDT_PRIVATE_EACH_7(f, c, p, n, a0, a1, a2, a3, a4, a5, a6) f(c, 7, a7)
#define SDT_PRIVATE_EACH_9(f, c, p, n, a0, a1, a2, a3, a4, a5, a6, a7, a8) \
  SDT_PRIVATE_EACH_8(f, c, p, n, a0, a1, a2, a3, a4, a5, a6, a7) f(c, 8, a8)
#define SDT_PRIVATE_EACH_10(f, c, p, n, a0, a1, a2, a3, a4, a5, a6, a7, a8, a9) \
  SDT_PRIVATE_EACH_9(f, c, p, n, a0, a1, a2, a3, a4, a5, a6, a7, a8) f(c, 9, a9)
#define SDT_PRIVATE_EACH_11(f, c, p, n, a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10) \
  SDT_PRIVATE_EACH_10(f, c, p, n, a0, a1, a2, a3, a4, a5, a6, a7, a8, a9) f(c, 10, a10)
#define SDT_PRIVATE_EACH_12(f, c, p, n, a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11) \
  SDT_PRIVATE_EACH_11(f, c, p, n, a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10) f(c, 11, a11)
#define SDT_PRIVATE_EACH_13(...)

/* The arguments as they were written: (~, ~, "first", "second"). */
#define SDT_PRIVATE_TEXTS(...) (~, ~SDT_PRIVATE_EACH(SDT_PRIVATE_NEXT_TEXT, ~, __VA_ARGS__))
#define SDT_PRIVATE_NEXT_TEXT(c, i, x) , #x

/* A marker that is compiled away. Its arguments still count as used. */
#define SDT_PRIVATE_IGNORE(...)                             \
  do {                                                      \
    if (0) {                                                \
      SDT_PRIVATE_EACH(SDT_PRIVATE_MENTION, ~, __VA_ARGS__) \
    }                                                       \
  } while (0)
#define SDT_PRIVATE_MENTION(c, i, x) SDT_PRIVATE_DISCARD(x);
#ifdef __cplusplus
#define SDT_PRIVATE_DISCARD(x) static_cast<void>(x)
#else
#define SDT_PRIVATE_DISCARD(x) (void)(x)
#endif

#endif
