// System V's classification of a value: what lies in each of its first two eightbytes.
#include <algorithm>

#include "arch/x86_64/call_conventions.h"

namespace sdt::x86_64 {
namespace {

using PartKind = TypeLayout::Part::Kind;

constexpr Passing kInMemory{Passing::Way::memory};
constexpr Passing kInX87{Passing::Way::x87};

enum class Eightbyte : std::uint8_t { empty, vector, vector_rest, x87, x87_rest, integer, memory };

Eightbyte merged(Eightbyte a, Eightbyte b) {
  const auto [lesser, greater] = std::minmax({a, b});
  if (lesser == Eightbyte::empty || lesser == greater || greater >= Eightbyte::integer)
    return greater;
  return greater >= Eightbyte::x87 ? Eightbyte::memory : Eightbyte::vector;
}

Eightbyte class_of(const TypeLayout::Part& part, bool is_first) {
  if (part.kind == PartKind::integer) return Eightbyte::integer;
  if (part.kind == PartKind::x87) return is_first ? Eightbyte::x87 : Eightbyte::x87_rest;
  if (part.kind == PartKind::complex) return Eightbyte::vector;
  if (!is_first) return Eightbyte::vector_rest;
  return part.kind == PartKind::vector && part.size < 8 ? Eightbyte::integer : Eightbyte::vector;
}

std::vector<Passing> classify_large(const TypeLayout& layout) {
  const auto is_whole_vector = [&](const TypeLayout::Part& part) {
    return part.kind == PartKind::vector && part.size == layout.size;
  };
  // A wide vector is in a register only if the compiler was told that there is such a one.
  if (std::any_of(layout.parts.begin(), layout.parts.end(), is_whole_vector))
    return {kInMemory, {.vectors = 1, .starts_in_vector = true}};
  if (layout.wide_complex == TypeLayout::WideComplex::maybe_of_x87) return {kInX87, kInMemory};
  return {layout.wide_complex == TypeLayout::WideComplex::of_x87 ? kInX87 : kInMemory};
}

}  // namespace

std::vector<Passing> classify(const TypeLayout& layout) {
  if (layout.size > 16) return classify_large(layout);
  std::array<Eightbyte, 2> words{};
  for (const TypeLayout::Part& part : layout.parts) {
    for (auto i = part.offset / 8; i < words.size() && i * 8 < part.offset + part.size; ++i)
      words[i] = merged(words[i], class_of(part, i == part.offset / 8));
  }
  const auto [low, high] = words;
  if (layout.is_misaligned) return {kInMemory};
  if (low == Eightbyte::x87 && high == Eightbyte::x87_rest) return {kInX87};
  if (low == Eightbyte::memory || high == Eightbyte::memory || high == Eightbyte::x87_rest)
    return {kInMemory};
  Passing passing{.starts_in_vector = (low != Eightbyte::empty ? low : high) == Eightbyte::vector};
  for (const Eightbyte word : words) {
    if (word == Eightbyte::integer) ++passing.integers;
    if (word == Eightbyte::vector || (word == Eightbyte::vector_rest && low != Eightbyte::vector))
      ++passing.vectors;
  }
  return {passing};
}

}  // namespace sdt::x86_64
