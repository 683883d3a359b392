/* Private to <sdt/probe.h>: an argument's code and bits, from C++11 on. site.h says what each
 * macro is.
 */
#ifndef SDT_PRIVATE_ARGUMENTS_CPP_H
#define SDT_PRIVATE_ARGUMENTS_CPP_H

#pragma GCC system_header

#include "arguments_cpp_objects.h"

extern "C++" {

namespace sdt_private {

/* Becomes any Argument, so that `false ? capture(x) : Blank()` has the type but does not evaluate
 * `x`. Unlike decltype, that allows a lambda in `x`.
 */
struct Blank {
  template <int Code>
  SDT_PRIVATE_INLINE constexpr operator Argument<Code>() const {
    return {0, 0};
  }
};

template <__SIZE_TYPE__ Size>
struct Name {
  static_assert(Size <= 30, "the name in SDT_ARG may have 29 characters");
};

/* The first parameter of capture(): whether it refuses the types that tracers cannot read. */
struct Known {};
struct Any {};

/* Scalars that fit go by value: no reference binds to a volatile bit-field, or to a constant that
 * has no definition.
 */
template <class T, class Value = typename std::decay<T>::type>
struct IsObject {
  static const bool value =
      std::is_class<Value>::value || std::is_union<Value>::value || sizeof(Value) > 8;
};

template <class Policy, class T>
struct IsConverted : std::false_type {};
template <class T>
struct IsConverted<Known, T> : HasConversion<T> {};

template <class Policy, class T, bool = IsObject<T>::value>
struct Taker : Scalar<T, Opaque<T>> {};
template <class T>
struct Taker<Known, T, false> : Scalar<T, Unsupported<T>> {};
template <class T>
struct Taker<Known, T, true> : Object<T, Library<T>> {};
template <class T>
struct Taker<Any, T, true> : Object<T, Opaque<T>> {};

#define SDT_PRIVATE_CAPTURE(T, value)                                 \
  (SDT_PRIVATE_IS_COMPILING ? typename Taker<Policy, T>::Result{0, 0} \
                            : Taker<Policy, T>::capture(value))

template <class Policy, class T, If<!IsObject<T>::value && !IsConverted<Policy, T>::value, int> = 0>
SDT_PRIVATE_INLINE constexpr typename Taker<Policy, T>::Result capture(Policy, T value) {
  return SDT_PRIVATE_CAPTURE(T, value);
}

template <class Policy, class T, If<IsObject<T>::value && !IsConverted<Policy, T>::value, int> = 0>
SDT_PRIVATE_INLINE constexpr typename Taker<Policy, T>::Result capture(Policy, const T& object) {
  return SDT_PRIVATE_CAPTURE(T, object);
}

template <class Policy, __SIZE_TYPE__ Size>
SDT_PRIVATE_INLINE constexpr Argument<sizeof(Word) + SDT_PRIVATE_STRING +
                                      SDT_PRIVATE_CAPACITY(Size)>
capture(Policy, const char (&text)[Size]) {
  return {SDT_PRIVATE_IS_COMPILING ? 0 : reinterpret_cast<Word>(+text), 0};
}

/* A default argument is a temporary of the caller, so what sdt_argument() makes outlives the NOP.
 */
template <class T, class Made = Converted<T>>
SDT_PRIVATE_INLINE constexpr auto capture(Known, const T& object, Keeper<Made>&& keeper = {})
    -> decltype(sdt_private::capture(Known(), keeper.keep(object))) {
  return SDT_PRIVATE_IS_COMPILING ? Blank() : sdt_private::capture(Known(), keeper.keep(object));
}

template <class Policy, class... Pack, If<sizeof...(Pack) != 1, int> = 0>
SDT_PRIVATE_INLINE Argument<4> capture(Policy, const Pack&...) {
  static_assert(sizeof...(Pack) == 1,
                "a marker cannot take a parameter pack; write its elements one by one");
  return {0, 0};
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

#define SDT_PRIVATE_TAKE_KNOWN(x) ::sdt_private::capture(::sdt_private::Known(), x)
#define SDT_PRIVATE_TAKE_ANY(x) ::sdt_private::capture(::sdt_private::Any(), x)

#define SDT_PRIVATE_AT_RUN_TIME(expression) (SDT_PRIVATE_IS_COMPILING ? void() : expression)

#define SDT_PRIVATE_IF_NAME_FITS(size, x) (static_cast<void>(::sdt_private::Name<size>()), x)
#define SDT_PRIVATE_AS_BYTES(x) (::sdt_private::BytesAt{x})

#define SDT_PRIVATE_ASSERT(condition, message) static_assert(condition, message)

#define SDT_PRIVATE_DECLARE(take, i, x) \
  auto sdt_private_argument##i = false ? take(x) : ::sdt_private::Blank();
#define SDT_PRIVATE_EVALUATE(take, i, x) sdt_private_argument##i = take(x),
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
