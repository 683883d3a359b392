/* Private to <sdt/probe.h>: an argument's code and bits, in C++. site.h says what each macro is. */
#ifndef SDT_PRIVATE_ARGUMENTS_CPP_H
#define SDT_PRIVATE_ARGUMENTS_CPP_H

#include "notes.h"

/* Not always_inline, which is an error in a function with another `target` attribute. */
#define SDT_PRIVATE_INLINE \
  __attribute__((__visibility__("hidden"), __no_instrument_function__)) inline

/* C headers with markers get included inside extern "C". */
extern "C++" {

#include <type_traits>

namespace sdt_private {

typedef __UINTPTR_TYPE__ Word;

template <int Code>
struct Argument {
  typedef typename std::conditional<((Code & 15) > 4), __UINT64_TYPE__, __UINT32_TYPE__>::type Bits;
  static constexpr int code = Code;
  Bits bits;
  Word length;
};

/* Becomes any Argument, so that `false ? capture(x) : Blank()` has the type but does not evaluate
 * `x`. Unlike decltype, that allows a lambda in `x`.
 */
struct Blank {
  template <int Code>
  SDT_PRIVATE_INLINE operator Argument<Code>() const {
    return {0, 0};
  }
};

template <class T>
struct Unsupported {
  typedef Argument<4> Result;
  SDT_PRIVATE_INLINE static Result capture(const T&) {
    static_assert(
        sizeof(T) == 0,
        "a marker's argument must be an integer of up to 64 bits, a bool, an enum, a "
        "float, a double, a pointer, an array, a std::string or a std::string_view; pass a "
        "member or an address, or cast it");
    return {0, 0};
  }
};

template <class T, bool = std::is_enum<T>::value>
struct Underlying {
  typedef T Type;
};
template <class T>
struct Underlying<T, true> {
  typedef typename std::underlying_type<T>::type Type;
};

template <class T, class Plain = typename Underlying<T>::Type>
struct Integer {
  typedef Argument<sizeof(T) + (std::is_same<T, bool>::value ? SDT_PRIVATE_BOOL : 0) +
                   (std::is_signed<Plain>::value ? SDT_PRIVATE_SIGNED : 0)>
      Result;
  SDT_PRIVATE_INLINE static Result capture(T value) {
    return {static_cast<typename Result::Bits>(value), 0};
  }
};

template <class T>
struct Floating {
  typedef Argument<sizeof(T) + SDT_PRIVATE_FLOAT> Result;
  SDT_PRIVATE_INLINE static Result capture(T value) {
    typename Result::Bits bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return {bits, 0};
  }
};

template <class T, int Kind>
struct Pointer {
  typedef Argument<sizeof(Word) + Kind> Result;
  SDT_PRIVATE_INLINE static Result capture(T value) { return {reinterpret_cast<Word>(value), 0}; }
};

struct Text {
  typedef Argument<sizeof(Word) + SDT_PRIVATE_STRING> Result;
  template <class T>
  SDT_PRIVATE_INLINE static Result capture(const T& text) {
    return {reinterpret_cast<Word>(text.c_str()), 0};
  }
};

struct View {
  typedef Argument<sizeof(Word) + SDT_PRIVATE_VIEW> Result;
  template <class T>
  SDT_PRIVATE_INLINE static Result capture(const T& text) {
    return {reinterpret_cast<Word>(text.data()), text.size()};
  }
};

template <bool Condition, class T = void>
using If = typename std::enable_if<Condition, T>::type;

/* Which of the above takes a scalar. */
template <class T, class = void>
struct Scalar : Unsupported<T> {};
template <class T>
struct Scalar<T, If<(std::is_integral<T>::value || std::is_enum<T>::value) && sizeof(T) <= 8>>
    : Integer<T> {};
template <class T>
struct Scalar<T, If<std::is_floating_point<T>::value && (sizeof(T) == 4 || sizeof(T) == 8)>>
    : Floating<T> {};
template <class T>
struct Scalar<T*> : Pointer<T*, SDT_PRIVATE_POINTER> {};
template <>
struct Scalar<decltype(nullptr)> : Pointer<void*, SDT_PRIVATE_POINTER> {};
template <>
struct Scalar<char*> : Pointer<char*, SDT_PRIVATE_STRING> {};
template <>
struct Scalar<const char*> : Pointer<const char*, SDT_PRIVATE_STRING> {};

/* Strings and views are known by their members, which spares every user <string>. */
template <class T>
using IfChars = If<std::is_same<typename T::traits_type::char_type, char>::value, int>;
template <class T, IfChars<T> = 0>
auto classify(const T* text, int) -> decltype(static_cast<void>(text->c_str()), Text());
template <class T, IfChars<T> = 0>
auto classify(const T* text, long)
    -> decltype(static_cast<void>(text->data() + text->size()), View());
template <class T>
Unsupported<T> classify(const T*, ...);
template <class T>
using Object = decltype(sdt_private::classify(static_cast<const T*>(nullptr), 0));

/* Scalars go by value: no reference binds to a volatile bit-field, or to a constant that has no
 * definition.
 */
template <class T, If<!std::is_class<T>::value, int> = 0>
SDT_PRIVATE_INLINE typename Scalar<T>::Result capture(T value) {
  return Scalar<T>::capture(value);
}

template <class T, If<std::is_class<T>::value, int> = 0>
SDT_PRIVATE_INLINE typename Object<T>::Result capture(const T& object) {
  return Object<T>::capture(object);
}

template <__SIZE_TYPE__ Size>
SDT_PRIVATE_INLINE Argument<sizeof(Word) + SDT_PRIVATE_STRING + SDT_PRIVATE_CAPACITY(Size)> capture(
    const char (&text)[Size]) {
  return {reinterpret_cast<Word>(+text), 0};
}

/* The length of view number `Index` among the arguments. */
template <int Index>
SDT_PRIVATE_INLINE Word length(Blank) {
  return 0;
}
template <int Index, int Code, class... Rest>
SDT_PRIVATE_INLINE Word length(Argument<Code> first, Rest... rest) {
  if (!SDT_PRIVATE_IS_VIEW(Code) || Index != 0)
    return sdt_private::length<Index - SDT_PRIVATE_IS_VIEW(Code)>(rest...);
  /* Hides a constant length, which would otherwise become an immediate that perf cannot read. */
  __asm__("" : "+r"(first.length));
  return first.length;
}

}  // namespace sdt_private
}

/* Plain statements: Clang refuses a parameter pack inside a statement expression. */
#define SDT_PRIVATE_BEGIN
#define SDT_PRIVATE_END

#define SDT_PRIVATE_ASSERT(condition, message) static_assert(condition, message)

#define SDT_PRIVATE_DECLARE(c, i, x) \
  auto sdt_private_argument##i = false ? ::sdt_private::capture(x) : ::sdt_private::Blank();
#define SDT_PRIVATE_EVALUATE(c, i, x) sdt_private_argument##i = ::sdt_private::capture(x),
#define SDT_PRIVATE_CODE(i) decltype(sdt_private_argument##i)::code
#define SDT_PRIVATE_BITS(i) sdt_private_argument##i.bits

/* The constant 0, which takes no register, where there is no such view. */
#define SDT_PRIVATE_LENGTH(k, ...)                                                      \
  (sdt_private_views > k ? ::sdt_private::length<k>(SDT_PRIVATE_EACH(                   \
                               SDT_PRIVATE_PASS, ~, __VA_ARGS__)::sdt_private::Blank()) \
                         : 0)
#define SDT_PRIVATE_PASS(c, i, x) sdt_private_argument##i,

/* n arguments have room for min(n, 12 - n) lengths. */
#define SDT_PRIVATE_EACH_LENGTH(f, ...) \
  SDT_PRIVATE_JOIN(SDT_PRIVATE_LENGTHS_, SDT_PRIVATE_COUNT(__VA_ARGS__))(f, __VA_ARGS__)
#define SDT_PRIVATE_LENGTHS_0(f, ...)
#define SDT_PRIVATE_LENGTHS_1(f, ...) f(0, __VA_ARGS__)
#define SDT_PRIVATE_LENGTHS_2(f, ...) SDT_PRIVATE_LENGTHS_1(f, __VA_ARGS__) f(1, __VA_ARGS__)
#define SDT_PRIVATE_LENGTHS_3(f, ...) SDT_PRIVATE_LENGTHS_2(f, __VA_ARGS__) f(2, __VA_ARGS__)
#define SDT_PRIVATE_LENGTHS_4(f, ...) SDT_PRIVATE_LENGTHS_3(f, __VA_ARGS__) f(3, __VA_ARGS__)
#define SDT_PRIVATE_LENGTHS_5(f, ...) SDT_PRIVATE_LENGTHS_4(f, __VA_ARGS__) f(4, __VA_ARGS__)
#define SDT_PRIVATE_LENGTHS_6(f, ...) SDT_PRIVATE_LENGTHS_5(f, __VA_ARGS__) f(5, __VA_ARGS__)
#define SDT_PRIVATE_LENGTHS_7 SDT_PRIVATE_LENGTHS_5
#define SDT_PRIVATE_LENGTHS_8 SDT_PRIVATE_LENGTHS_4
#define SDT_PRIVATE_LENGTHS_9 SDT_PRIVATE_LENGTHS_3
#define SDT_PRIVATE_LENGTHS_10 SDT_PRIVATE_LENGTHS_2
#define SDT_PRIVATE_LENGTHS_11 SDT_PRIVATE_LENGTHS_1
#define SDT_PRIVATE_LENGTHS_12 SDT_PRIVATE_LENGTHS_0
#define SDT_PRIVATE_LENGTHS_13 SDT_PRIVATE_LENGTHS_0

#endif
