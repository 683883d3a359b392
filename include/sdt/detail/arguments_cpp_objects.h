/* Private to <sdt/probe.h>: what takes each type of C++11 and its library. A taker has a Result,
 * which is an Argument, and a capture() that makes one.
 *
 * Library types are known by their members, which spares every user their headers.
 */
#ifndef SDT_PRIVATE_ARGUMENTS_CPP_OBJECTS_H
#define SDT_PRIVATE_ARGUMENTS_CPP_OBJECTS_H

#pragma GCC system_header

#include "arguments_cpp_common.h"

#if __GNUC__ >= 9 || __clang_major__ >= 9
#define SDT_PRIVATE_IS_COMPILING __builtin_is_constant_evaluated()
#else
#define SDT_PRIVATE_IS_COMPILING false
#endif

extern "C++" {

#include <new>
#include <type_traits>

namespace sdt_private {

template <bool Condition, class T = void>
using If = typename std::enable_if<Condition, T>::type;

template <class T>
const T& some();

template <class T>
struct Unsupported {
  typedef Argument<4> Result;
  SDT_PRIVATE_INLINE static Result capture(const T&) {
    static_assert(
        sizeof(T) == 0,
        "a marker's argument must be an integer of up to 64 bits, a bool, an enum, a float, a "
        "double, a pointer, an array, a std::string or a std::string_view, a span of bytes, a "
        "duration, a smart pointer or an atomic; pass a member, or define sdt_argument(x)");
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

struct Text {
  typedef Argument<sizeof(Word) + SDT_PRIVATE_STRING> Result;
  template <class T>
  SDT_PRIVATE_INLINE static Result capture(const T& text) {
    return {reinterpret_cast<Word>(text.c_str()), 0};
  }
};

template <int Kind>
struct View {
  typedef Argument<sizeof(Word) + Kind> Result;
  template <class T>
  SDT_PRIVATE_INLINE static Result capture(const T& view) {
    return {reinterpret_cast<Word>(view.data()), static_cast<Word>(view.size())};
  }
};

template <class T>
using IfChars = If<std::is_same<typename T::traits_type::char_type, char>::value, int>;
template <class Other, class T, IfChars<T> = 0>
auto classify(const T* text, int) -> decltype(static_cast<void>(text->c_str()), Text());
template <class Other, class T, IfChars<T> = 0>
auto classify(const T* text, long)
    -> decltype(static_cast<void>(text->data() + text->size()), View<SDT_PRIVATE_VIEW>());
template <class Other, class T>
Other classify(const T*, ...);
/* Text, or else `Other`. */
template <class T, class Other>
using Object = decltype(sdt_private::classify<Other>(static_cast<const T*>(nullptr), 0));

/* The first half of SDT_BYTES. */
struct BytesAt {
  const volatile void* start;
};

/* In nanoseconds. What does not fit, such as seconds::max(), is the nearest that does. */
template <class T>
struct Duration {
  typedef Argument<8 + SDT_PRIVATE_SIGNED + SDT_PRIVATE_NANOSECONDS> Result;
  typedef typename T::period Period;
  static const __INT64_TYPE__ most = __INT64_MAX__;

  SDT_PRIVATE_INLINE static __INT64_TYPE__ scale(typename T::rep count, std::true_type /*whole*/) {
    __INT64_TYPE__ product;
    const bool overflows =
        __builtin_mul_overflow(count, Period::num * (1000000000 / Period::den), &product);
    return !overflows ? product : count > 0 ? +most : -most;
  }
  SDT_PRIVATE_INLINE static __INT64_TYPE__ scale(typename T::rep count, std::false_type) {
    const double exact = static_cast<double>(count) * (1e9 * Period::num / Period::den);
    if (exact > -9e18 && exact < 9e18) return exact + (exact < 0 ? -0.5 : 0.5);
    return exact < 0 ? -most : +most;
  }
  SDT_PRIVATE_INLINE static Result capture(const T& duration) {
    typedef std::integral_constant<bool, std::is_integral<typename T::rep>::value &&
                                             1000000000 % Period::den == 0>
        IsWhole;
    return {static_cast<__UINT64_TYPE__>(scale(duration.count(), IsWhole())), 0};
  }
};

template <class T>
using ElementOf = typename std::remove_cv<
    typename std::remove_pointer<decltype(some<T>().data() + some<T>().size())>::type>::type;
template <class T>
using LoadedFrom = decltype(static_cast<void>(some<T>().is_lock_free()), some<T>().load());

template <class T, class = void>
struct Library : Unsupported<T> {};
template <>
struct Library<BytesAt> {
  typedef Argument<sizeof(Word) + SDT_PRIVATE_BYTES> Result;
  SDT_PRIVATE_INLINE static Result capture(BytesAt bytes) {
    return {reinterpret_cast<Word>(bytes.start), 0};
  }
};
template <class T>
struct Library<T, If<std::is_arithmetic<decltype(some<T>().count() * T::period::num)>::value>>
    : Duration<T> {};
template <class T>
struct Library<T, If<std::is_scalar<ElementOf<T>>::value && sizeof(ElementOf<T>) == 1>>
    : View<std::is_same<ElementOf<T>, char>::value ? SDT_PRIVATE_VIEW : SDT_PRIVATE_BYTES_VIEW> {};
template <class T>
struct Library<T, If<std::is_same<decltype(some<T>().get()), typename T::element_type*>::value>> {
  typedef Argument<sizeof(Word) + SDT_PRIVATE_POINTER> Result;
  SDT_PRIVATE_INLINE static Result capture(const T& owner) {
    return {reinterpret_cast<Word>(owner.get()), 0};
  }
};
template <class T>
struct Library<T, If<std::is_scalar<LoadedFrom<T>>::value && sizeof(LoadedFrom<T>) <= 8>> {
  typedef Scalar<LoadedFrom<T>, Unsupported<LoadedFrom<T>>> Loaded;
  typedef typename Loaded::Result Result;
  /* The memory order 0 is relaxed. */
  SDT_PRIVATE_INLINE static Result capture(const T& atomic) {
    return Loaded::capture(atomic.load({}));
  }
};

template <class T>
using Converted = decltype(sdt_argument(some<T>()));
template <class T, class = void>
struct HasConversion : std::false_type {};
template <class T>
struct HasConversion<T, If<!std::is_void<Converted<T>>::value>> : std::true_type {};

/* Holds what sdt_argument() returns, where that may own what the argument points at. */
template <class Made, bool = std::is_class<Made>::value>
struct Keeper {
  template <class T>
  SDT_PRIVATE_INLINE constexpr Made keep(const T& object) const {
    return sdt_argument(object);
  }
};
template <class Made>
struct Keeper<Made, true> {
  typedef typename std::remove_cv<Made>::type Kept;
  alignas(Kept) unsigned char room[sizeof(Kept)];
  Kept* kept = nullptr;

  SDT_PRIVATE_INLINE Keeper() {}
  SDT_PRIVATE_INLINE ~Keeper() {
    if (kept != nullptr) kept->~Kept();
  }
  template <class T>
  SDT_PRIVATE_INLINE const Kept& keep(const T& object) {
    return *(kept = ::new (static_cast<void*>(room)) Kept(sdt_argument(object)));
  }
};

}  // namespace sdt_private
}

#endif
