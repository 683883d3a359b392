// A question, worked out for one site: which value each of its names means there.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "process/modules.h"
#include "site/site.h"

namespace sdt {

// Dense, from 0, in the order of planning; valid for the whole run.
enum class SiteId : std::uint32_t {};

constexpr std::uint32_t raw(SiteId id) { return static_cast<std::uint32_t>(id); }

// Where a name's value comes from. In a pair the start gives every value that it has, and the end
// gives those that are `absent` at the start. `duration` is absent at a start.
struct Field {
  enum class Source : std::uint8_t { absent, argument, pid, tid, duration };
  Source source = Source::absent;
  std::uint8_t index = 0;  // into Site::args
  auto operator<=>(const Field&) const = default;
};

// One comparison of the filter, for one site's types. Its result is `OP != negate`; but where the
// field is absent or cannot be read it is false, and the latter counts in Losses::unreadable.
// In a pair, work out at the start every test whose field is there and keep the results as bits;
// at the end, work out the others as the walk meets them.
struct Test {
  enum class Op : std::uint8_t {
    never,         // false (so true with `negate`); the value is not looked at
    range,         // bits - low <= span, unsigned and wrapping; serves signed values too
    float_range,   // the same, of float_order(bits, 4)
    double_range,  // the same, of float_order(bits, 8)
    any_bits,      // (bits & low) != 0
    text_equal,    // the string is `text`, and was not cut
    text_prefix,   // the string starts with `text`
    text_glob,     // glob_match(text, string), of as much as was read
  };
  Field field;
  Op op = Op::never;
  bool negate = false;
  std::uint64_t low = 0;
  std::uint64_t span = 0;
  std::string text;  // at most kMaxPatternSize bytes
  auto operator<=>(const Test&) const = default;
};

// Turns the bits of a float (size 4) or double into a signed number that sorts as they do.
constexpr std::uint64_t float_order(std::uint64_t bits, std::size_t size) {
  const std::uint64_t sign = std::uint64_t{1} << (8 * size - 1);
  const std::uint64_t magnitude = bits & (sign - 1);
  return (bits & sign) != 0 ? 0 - magnitude : magnitude;
}

// A site that is both an end and a start is planned twice, in that order.
enum class Role : std::uint8_t {
  single,  // the question has no pairs
  start,
  end,
};

// How an end finds its start, always on its own thread. It is the same for all sites of a run.
enum class Pairing : std::uint8_t {
  // The latest open start. Past kMaxNesting the oldest is dropped as unended.
  nested,
  // Function entries and exits: the open start with the same stack pointer and `pair_group`. A new
  // start replaces an open one with its stack pointer, as unended: an exception left that behind.
  by_frame,
};

// Shared by all the sites for which it comes out the same, so there are few.
struct Binding {
  Role role = Role::single;
  Pairing pairing = Pairing::nested;
  std::vector<Test> tests;  // one for each of Filter::branches
  std::vector<Field> keys;  // one for each of Question::keys
  Field measure;
  std::vector<Field> shown;     // one for each of Question::shown
  std::uint64_t used_args = 0;  // bit N: the answer needs argument N; the others need not be read
  // Bit N: string argument N points at a std::type_info, so the string's address is the word at
  // its value + one word. The Evaluator demangles it: hits of such sites must go through one.
  std::uint64_t type_info_args = 0;
  auto operator<=>(const Binding&) const = default;
};

struct SitePlan {
  SiteId id{};
  Site site;  // has an offset and no problem
  const Binding* binding = nullptr;
  std::uint32_t binding_index = 0;  // dense, from 0
  std::uint32_t pair_group = 0;     // Pairing::by_frame: one number a function
};

// The ids of a module's sites are consecutive. Sites may share an address, as the entry and the
// return of an empty function do: they must then fire in this order.
struct ModulePlan {
  Module module;  // as first seen: its bias is that process's
  std::vector<SitePlan> sites;
};

}  // namespace sdt
