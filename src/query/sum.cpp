#include "query/sum.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace sdt {
namespace {

using Limbs = std::span<std::uint32_t>;

constexpr int kLimbBits = 32;
constexpr int kFractionLimbs = 34;                   // reach below 2^-1074
constexpr int kFloatingLimbs = kFractionLimbs + 35;  // and above 2^1024 * 2^64

bool is_below_zero(std::span<const std::uint32_t> limbs) { return limbs.back() >> 31 != 0; }

// What does not fit is dropped, as two's complement wants it.
void add_to_limbs(Limbs limbs, std::uint64_t magnitude, bool is_negative, unsigned exponent) {
  const unsigned shift = exponent % kLimbBits;
  std::uint32_t term = magnitude << shift;
  std::uint64_t rest = magnitude >> (kLimbBits - shift);
  std::int64_t carry = 0;
  for (std::size_t i = exponent / kLimbBits; i < limbs.size(); ++i) {
    carry += is_negative ? std::int64_t{limbs[i]} - term : std::int64_t{limbs[i]} + term;
    limbs[i] = static_cast<std::uint32_t>(carry);
    carry >>= kLimbBits;
    if (rest == 0 && carry == 0) return;
    term = static_cast<std::uint32_t>(rest);
    rest >>= kLimbBits;
  }
}

// `terms` may be the shorter.
void add_limbs(Limbs limbs, std::span<const std::uint32_t> terms) {
  const std::uint32_t sign = is_below_zero(terms) ? UINT32_MAX : 0;
  std::uint64_t carry = 0;
  for (std::size_t i = 0; i < limbs.size(); ++i) {
    carry += std::uint64_t{limbs[i]} + (i < terms.size() ? terms[i] : sign);
    limbs[i] = static_cast<std::uint32_t>(carry);
    carry >>= kLimbBits;
  }
}

// Leaves the magnitude, and gives whether it was negative.
bool take_sign(Limbs limbs) {
  if (!is_below_zero(limbs)) return false;
  for (std::uint32_t& limb : limbs) limb = ~limb;
  add_to_limbs(limbs, 1, false, 0);
  return true;
}

long double limbs_value(Limbs limbs, int exponent) {
  const bool is_negative = take_sign(limbs);
  long double value = 0;
  for (const std::uint32_t limb : limbs) {
    if (limb != 0) value += std::ldexp(static_cast<long double>(limb), exponent);
    exponent += kLimbBits;
  }
  return is_negative ? -value : value;
}

}  // namespace

void Sum::add_integer(std::uint64_t magnitude, bool is_negative, unsigned exponent) {
  add_to_limbs(integer_, magnitude, is_negative, exponent);
}

void Sum::add_floating(std::uint64_t magnitude, bool is_negative, int exponent) {
  floating_.resize(kFloatingLimbs);
  add_to_limbs(floating_, magnitude, is_negative, exponent + kFractionLimbs * kLimbBits);
}

Sum& Sum::operator+=(const Sum& other) {
  add_limbs(integer_, other.integer_);
  if (other.is_integer()) return *this;
  floating_.resize(kFloatingLimbs);
  add_limbs(floating_, other.floating_);
  return *this;
}

std::string Sum::digits() const {
  auto limbs = integer_;
  const bool is_negative = take_sign(limbs);
  std::string text;
  do {
    std::uint64_t rest = 0;
    for (auto limb = limbs.rbegin(); limb != limbs.rend(); ++limb) {
      rest = rest << kLimbBits | *limb;
      *limb = static_cast<std::uint32_t>(rest / 10);
      rest %= 10;
    }
    text += static_cast<char>('0' + rest);
  } while (limbs != decltype(limbs){});
  if (is_negative) text += '-';
  std::reverse(text.begin(), text.end());
  return text;
}

long double Sum::rounded() const {
  if (auto limbs = integer_; is_integer()) return limbs_value(limbs, 0);
  std::vector<std::uint32_t> limbs = floating_;
  add_limbs(Limbs(limbs).subspan(kFractionLimbs), integer_);
  return limbs_value(limbs, -kFractionLimbs * kLimbBits);
}

bool Sum::operator<(const Sum& other) const {
  if (!is_integer() || !other.is_integer()) return rounded() < other.rounded();
  if (is_below_zero(integer_) != is_below_zero(other.integer_)) return is_below_zero(integer_);
  return std::lexicographical_compare(integer_.rbegin(), integer_.rend(), other.integer_.rbegin(),
                                      other.integer_.rend());
}

}  // namespace sdt
