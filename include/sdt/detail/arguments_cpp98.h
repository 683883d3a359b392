/* Private to our <sys/sdt.h>: an argument's code and bits, in C++98. site.h says what each macro
 * is.
 */
#ifndef SDT_PRIVATE_ARGUMENTS_CPP98_H
#define SDT_PRIVATE_ARGUMENTS_CPP98_H

#include "arguments_cpp_common.h"

extern "C++" {
namespace sdt_private {
namespace cpp98 {

template <class T, int Kind = (T(-1) < T(1)) * SDT_PRIVATE_SIGNED>
struct Number {
  typedef Argument<sizeof(T) + Kind> Result;
  template <class From>
  SDT_PRIVATE_INLINE static Result capture(From value) {
    const Result result = {(typename Result::Bits)(T)value, 0};
    return result;
  }
};
typedef Number<bool, SDT_PRIVATE_BOOL> Bool;
typedef Number<Word, SDT_PRIVATE_POINTER> Pointer;
typedef Number<Word, SDT_PRIVATE_STRING> String;

template <class T, bool = __is_enum(T)>
struct Object : Opaque<T> {};
template <class T>
struct Object<T, true> : Number<__underlying_type(T)> {};
/* Asking for the size rules out a function, and an array with no bound: those are pointers. */
template <class T, __SIZE_TYPE__>
struct Other : Object<T> {};

/* By value, so that volatile bit-fields and constants with no definition work. */
#define SDT_PRIVATE_OVERLOAD(T, Taker) \
  SDT_PRIVATE_INLINE Taker::Result capture(T value) { return Taker::capture(value); }
#define SDT_PRIVATE_INTEGER(T) SDT_PRIVATE_OVERLOAD(T, Number<T>)
SDT_PRIVATE_INTEGER(char)
SDT_PRIVATE_INTEGER(wchar_t)
SDT_PRIVATE_INTEGER(signed char)
SDT_PRIVATE_INTEGER(unsigned char)
SDT_PRIVATE_INTEGER(short)
SDT_PRIVATE_INTEGER(unsigned short)
SDT_PRIVATE_INTEGER(int)
SDT_PRIVATE_INTEGER(unsigned)
SDT_PRIVATE_INTEGER(long)
SDT_PRIVATE_INTEGER(unsigned long)
SDT_PRIVATE_INTEGER(long long)
SDT_PRIVATE_INTEGER(unsigned long long)
SDT_PRIVATE_OVERLOAD(bool, Bool)
SDT_PRIVATE_OVERLOAD(float, Floating<float>)
SDT_PRIVATE_OVERLOAD(double, Floating<double>)
SDT_PRIVATE_OVERLOAD(char*, String)
SDT_PRIVATE_OVERLOAD(const char*, String)
template <class T>
SDT_PRIVATE_OVERLOAD(T*, Pointer)

template <class T>
SDT_PRIVATE_INLINE typename Other<T, sizeof(T)>::Result capture(const T& value) {
  return Object<T>::capture(value);
}

} /* namespace cpp98 */
} /* namespace sdt_private */
}

/* The comma keeps GCC from warning that NULL is passed as an integer. */
#define SDT_PRIVATE_TAKE_KNOWN(x) ::sdt_private::cpp98::capture((static_cast<void>(0), (x)))
#define SDT_PRIVATE_TAKE_ANY SDT_PRIVATE_TAKE_KNOWN

#define SDT_PRIVATE_IS_COMPILING false
#define SDT_PRIVATE_AT_RUN_TIME(expression) expression

#define SDT_PRIVATE_ASSERT(condition, message) (void)sizeof(char[(condition) ? 1 : -1])

#define SDT_PRIVATE_DECLARE(take, i, x)            \
  typedef __typeof__(take(x)) sdt_private_type##i; \
  sdt_private_type##i sdt_private_argument##i;
#define SDT_PRIVATE_EVALUATE(take, i, x) sdt_private_argument##i = take(x),
#define SDT_PRIVATE_CODE(i) sdt_private_type##i::code
#define SDT_PRIVATE_BITS(i) sdt_private_argument##i.bits
#define SDT_PRIVATE_EACH_LENGTH(f, ...)

#endif
