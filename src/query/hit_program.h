// A question, worked out for one site: the steps to take at a hit, and what their values mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hit/program.h"
#include "site/data_type.h"

namespace sdt {

class ElfFile;

// Marks the address of a symbol as one in the site's own file, before the load bias.
constexpr std::uint64_t kInOwnFile = std::uint64_t{1} << 63;

struct ValueInfo {
  // What the host makes of a value that is marked HIT_FOR_HOST.
  enum class Reading : std::uint8_t { plain, type_name, pid, tid, symbol };

  std::string name;
  Type type;
  std::uint8_t slot = 0;
  Reading reading = Reading::plain;
  std::optional<std::uint8_t> argument;  // its index in Site::args, if it is one of those
  bool is_length = false;                // only there for another value's sake
  bool zero_is_null = false;  // a string at address 0 is a null pointer, and not a failed read
  bool is_duration = false;
  bool is_operand = false;            // see Term::as_operand
  std::string why_unreadable;         // empty for a string whose address tells
  std::string written;                // as in Argument
  std::string expression;             // of a recorded value that has another name
  std::vector<std::string> failures;  // what each step that may fail means; see HIT_FAILED_STEP
  std::shared_ptr<const Enumerators> enumerators;
  // It is the text of the value called `reads`, which for scripts stays an address.
  std::string reads;
  std::string part_of;     // it is a member, shown in place of the structure of this name
  bool has_parts = false;  // it is that structure, and has no value
  TypeRef source_type;     // of what is lent to an expression
  std::shared_ptr<const ElfFile> file;  // for Reading::symbol
  bool operator==(const ValueInfo&) const = default;
};

// A site that is both an end and a start is planned twice, in that order.
enum class Role : std::uint8_t {
  single,
  start,
  end,
  // The others only give those their context.
  during_start,
  during_restart,  // it ends the pair before, too
  during_end,
  call_entry,  // it lends its values to the same call's return
  handler,     // an exception is caught there, so deeper calls are over
  catcher,     // the same for a tree, which gets its hits
  inlined,     // it would be a start or an end, and is only counted
};

// Whether matches go by its name.
constexpr bool names_matches(Role role) { return role == Role::single || role == Role::start; }

// How an end finds its start.
struct Pairing {
  enum class By : std::uint8_t {
    nesting,  // the latest open one of its thread
    frame,    // the one with its frame and `group`, as a function's return finds its entry
    value,    // the one with an equal Terms::identity, on any thread
    span,     // the same by what the span's note says, and by `group`
  };
  By by = By::nesting;
  std::uint8_t scope = 0;
  std::uint32_t group = 0;
};

// By the slots of their terms.
using TermInfos = std::vector<std::optional<ValueInfo>>;

// What a recording keeps of a hit so that it can be paired later.
struct PairingSlots {
  std::optional<std::uint8_t> frame;  // or a span's token
  std::optional<std::uint8_t> goroutine;
  std::optional<std::uint8_t> returned;  // of a tail call; see HIT_RETURNED

  // In the order in which a hit has them.
  [[nodiscard]] std::vector<std::uint8_t> all() const;
};

// Shared by all the sites for which it comes out the same.
struct HitProgram {
  std::vector<hit_step> steps;
  std::vector<ValueInfo> arguments;  // what its events show
  TermInfos terms;                   // none for those that the site lacks, or has by `during`
  // The slots of what else a record holds.
  std::optional<std::uint8_t> stack;
  PairingSlots pairing;
  std::optional<std::uint8_t> caller;    // of an entry in a live tree: its return address
  std::optional<std::uint8_t> inside;    // see Terms
  std::optional<std::uint8_t> thread;    // of a start whose record another thread may write
  std::optional<std::uint8_t> start;     // of a pair: its start's record
  std::optional<std::uint8_t> duration;  // the same
  std::uint8_t text_count = 0;           // the most strings that a hit holds

  [[nodiscard]] const hit_step& first() const { return steps.front(); }
  [[nodiscard]] const hit_step& last() const { return steps.back(); }
  [[nodiscard]] std::uint8_t value_count() const { return first().into; }
  [[nodiscard]] bool awaits_return() const { return (first().flags & HIT_AWAITS_RETURN) != 0; }
  // Equal for equal programs, and for no others.
  [[nodiscard]] std::string identity() const;
};

hit_kind kind_of(Type type);

}  // namespace sdt
