// A question, worked out for one site: the steps to take at a hit, and what their values mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hit/program.h"
#include "site/argument.h"

namespace sdt {

struct ValueInfo {
  // What the host makes of a value that is marked HIT_FOR_HOST.
  enum class Reading : std::uint8_t { plain, type_name, pid, tid };

  std::string name;
  Type type;
  std::uint8_t slot = 0;
  Reading reading = Reading::plain;
  std::optional<std::uint8_t> argument;  // its index in Site::args, if it is one of those
  bool is_length = false;                // only there for another value's sake
  bool zero_is_null = false;   // a string at address 0 is a null pointer, and not a failed read
  std::string why_unreadable;  // empty for a string whose address tells
  bool operator==(const ValueInfo&) const = default;
};

// A site that is both an end and a start is planned twice, in that order.
enum class Role : std::uint8_t { single, start, end };

// How an end finds its start on its own thread.
struct Pairing {
  std::uint8_t scope = 0;
  // The start with the same frame and `group`, as a function's return finds its entry. Otherwise
  // it is the latest open one.
  bool by_frame = false;
  std::uint32_t group = 0;
};

// Shared by all the sites for which it comes out the same.
struct HitProgram {
  std::vector<hit_step> steps;
  std::vector<ValueInfo> arguments;             // what its events show
  std::vector<std::optional<ValueInfo>> terms;  // by slot; none for those that the site lacks
  // The slots of what else a record holds.
  std::optional<std::uint8_t> stack;
  std::optional<std::uint8_t> frame;
  std::optional<std::uint8_t> thread;    // of a start whose record another thread may write
  std::optional<std::uint8_t> start;     // of a pair: its start's record
  std::optional<std::uint8_t> duration;  // the same
  std::uint8_t text_count = 0;           // the most strings that a hit holds

  [[nodiscard]] const hit_step& first() const { return steps.front(); }
  [[nodiscard]] const hit_step& last() const { return steps.back(); }
  [[nodiscard]] std::uint8_t value_count() const { return first().into; }
  [[nodiscard]] bool only_counts() const { return steps.size() == 2 && last().op == HIT_OP_COUNT; }
  // Equal for equal programs, and for no others.
  [[nodiscard]] std::string identity() const;
};

hit_kind kind_of(Type type);

}  // namespace sdt
