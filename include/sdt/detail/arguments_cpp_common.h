/* Private to <sdt/probe.h>: what every version of C++ shares. It is written in C++98. */
#ifndef SDT_PRIVATE_ARGUMENTS_CPP_COMMON_H
#define SDT_PRIVATE_ARGUMENTS_CPP_COMMON_H

#include "notes.h"

/* Not always_inline, which is an error in a function with another `target` attribute. */
#define SDT_PRIVATE_INLINE \
  __attribute__((__visibility__("hidden"), __no_instrument_function__)) inline

/* Plain statements: Clang refuses a parameter pack inside a statement expression. */
#define SDT_PRIVATE_BEGIN
#define SDT_PRIVATE_END

/* C headers with markers get included inside extern "C". */
extern "C++" {
namespace sdt_private {

typedef __UINTPTR_TYPE__ Word;

/* clang-format off */
template <int Size> struct Unsigned;
template <> struct Unsigned<1> { typedef __UINT8_TYPE__ Type; };
template <> struct Unsigned<2> { typedef __UINT16_TYPE__ Type; };
template <> struct Unsigned<4> { typedef __UINT32_TYPE__ Type; };
template <> struct Unsigned<8> { typedef __UINT64_TYPE__ Type; };
/* clang-format on */

template <int Code>
struct Argument {
  typedef typename Unsigned<((Code & 15) > 4 ? 8 : 4)>::Type Bits;
  static const int code = Code;
  Bits bits;
  Word length;
};

/* For our <sys/sdt.h>, which takes any type: its bytes if they make an integer, or its address. */
template <class T, bool = (sizeof(T) <= 8 && (sizeof(T) & (sizeof(T) - 1)) == 0)>
struct Bytes {
  typedef Argument<sizeof(T)> Result;
  SDT_PRIVATE_INLINE static Result capture(const T& value) {
    typename Unsigned<sizeof(T)>::Type bits;
    __builtin_memcpy(&bits, &const_cast<char&>(reinterpret_cast<const volatile char&>(value)),
                     sizeof bits);
    const Result result = {bits, 0};
    return result;
  }
};
template <class T>
struct Bytes<T, false> {
  typedef Argument<sizeof(Word) + SDT_PRIVATE_POINTER> Result;
  SDT_PRIVATE_INLINE static Result capture(const T& value) {
    const Result result = {reinterpret_cast<Word>(&reinterpret_cast<const volatile char&>(value)),
                           0};
    return result;
  }
};

template <class T>
struct Floating {
  typedef Argument<sizeof(T) + SDT_PRIVATE_FLOAT> Result;
  template <class From>
  SDT_PRIVATE_INLINE static Result capture(From value) {
    const Result result = {Bytes<T>::capture(static_cast<T>(value)).bits, 0};
    return result;
  }
};

template <class T>
struct Opaque : Bytes<T> {};
template <>
struct Opaque<long double> : Floating<double> {};
template <>
struct Opaque<volatile long double> : Floating<double> {};

} /* namespace sdt_private */
}

#endif
