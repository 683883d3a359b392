/* Private to <sdt/probe.h>: an argument's code and bits, from C++11 on. site.h says what each
 * macro is.
 */
#ifndef SDT_PRIVATE_ARGUMENTS_CPP_H
#define SDT_PRIVATE_ARGUMENTS_CPP_H

#include "arguments_cpp_common.h"

extern "C++" {

#include <type_traits>

namespace sdt_private {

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

/* Which of the above takes a scalar. `Other` takes the types that none does. */
template <class T, class Other, class = void>
struct Scalar : Other {};
template <class T, class Other>
struct Scalar<T, Other, If<std::is_integral<T>::value || std::is_enum<T>::value>> : Integer<T> {};
template <class T, class Other>
struct Scalar<T, Other, If<std::is_floating_point<T>::value && sizeof(T) >= 4>> : Floating<T> {};
template <class T, class Other>
struct Scalar<T*, Other> : Pointer<T*, SDT_PRIVATE_POINTER> {};
template <class Other>
struct Scalar<decltype(nullptr), Other> : Pointer<void*, SDT_PRIVATE_POINTER> {};
template <class Other>
struct Scalar<char*, Other> : Pointer<char*, SDT_PRIVATE_STRING> {};
template <class Other>
struct Scalar<const char*, Other> : Pointer<const char*, SDT_PRIVATE_STRING> {};

/* Strings and views are known by their members, which spares every user <string>. */
template <class T>
using IfChars = If<std::is_same<typename T::traits_type::char_type, char>::value, int>;
template <class Other, class T, IfChars<T> = 0>
auto classify(const T* text, int) -> decltype(static_cast<void>(text->c_str()), Text());
template <class Other, class T, IfChars<T> = 0>
auto classify(const T* text, long)
    -> decltype(static_cast<void>(text->data() + text->size()), View());
template <class Other, class T>
Other classify(const T*, ...);
template <class T, class Other>
using Object = decltype(sdt_private::classify<Other>(static_cast<const T*>(nullptr), 0));

/* Scalars that fit go by value: no reference binds to a volatile bit-field, or to a constant that
 * has no definition.
 */
template <class T, class Value = typename std::decay<T>::type>
struct IsObject {
  static const bool value =
      std::is_class<Value>::value || std::is_union<Value>::value || sizeof(Value) > 8;
};

template <template <class> class Other, class T, If<!IsObject<T>::value, int> = 0>
SDT_PRIVATE_INLINE typename Scalar<T, Other<T>>::Result capture(T value) {
  return Scalar<T, Other<T>>::capture(value);
}

template <template <class> class Other, class T, If<IsObject<T>::value, int> = 0>
SDT_PRIVATE_INLINE typename Object<T, Other<T>>::Result capture(const T& object) {
  return Object<T, Other<T>>::capture(object);
}

template <template <class> class, __SIZE_TYPE__ Size>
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

#define SDT_PRIVATE_TAKE_KNOWN ::sdt_private::capture<::sdt_private::Unsupported>
#define SDT_PRIVATE_TAKE_ANY ::sdt_private::capture<::sdt_private::Opaque>

#define SDT_PRIVATE_ASSERT(condition, message) static_assert(condition, message)

#define SDT_PRIVATE_DECLARE(take, i, x) \
  auto sdt_private_argument##i = false ? take(SDT_PRIVATE_VALUE(x)) : ::sdt_private::Blank();
#define SDT_PRIVATE_EVALUATE(take, i, x) sdt_private_argument##i = take(SDT_PRIVATE_VALUE(x)),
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
