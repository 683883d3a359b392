// One hit of a site. An Event owns nothing: it points into its source's buffers, and is valid only
// during the call that it is passed to.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "query/site_table.h"
#include "stack/frames.h"

namespace sdt {

struct Value {
  enum class State : std::uint8_t {
    ok,
    cut,         // a string longer than the run keeps; `text` is its beginning
    unreadable,  // its memory could not be read, or its Location is Unavailable
    absent,      // the site does not have it
    forbidden,   // the target's sandbox does not allow the system call that would read it
  };
  // An integer, cut to its size and extended by its sign; the bits of a float; the address of a
  // string that could not be read.
  std::uint64_t bits = 0;
  std::string_view text;  // a string's bytes, with no NUL at the end
  State state = State::ok;
};

inline bool was_read(const Value& value) { return value.state <= Value::State::cut; }
inline bool failed_to_read(const Value& value) {
  return !was_read(value) && value.state != Value::State::absent;
}

// From and to a hit_state. What is none is unreadable.
inline Value::State state_of(std::uint32_t hit_state) {
  using State = Value::State;
  constexpr State kStates[] = {State::absent,     State::ok,        State::cut,
                               State::unreadable, State::forbidden, State::unreadable,
                               State::unreadable, State::unreadable};
  return kStates[hit_state & HIT_STATE_MASK];
}
inline hit_state hit_state_for(Value::State state) {
  constexpr hit_state kStates[] = {HIT_READ, HIT_CUT, HIT_UNREADABLE, HIT_ABSENT, HIT_FORBIDDEN};
  return kStates[static_cast<int>(state)];
}

struct Event {
  const SitePlan* plan = nullptr;
  std::uint64_t time = 0;  // nanoseconds of CLOCK_MONOTONIC
  std::uint32_t pid = 0;   // both as the tracer's pid namespace numbers them
  std::uint32_t tid = 0;
  std::span<const Value> values;  // by slot; in a pair, the end has the terms of both
  const Stack* stack = nullptr;
  const Event* start = nullptr;      // set in the end of a pair
  bool is_unended = false;           // a start that has got no end
  std::optional<std::uint64_t> age;  // of such a one, for Question::reports_open

  [[nodiscard]] std::uint64_t thread() const { return std::uint64_t{pid} << 32 | tid; }
  [[nodiscard]] std::optional<std::uint64_t> duration() const {
    return start != nullptr ? time - start->time : age;
  }
};

struct ThreadName {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::string name;
  std::string process_name;  // empty where it is not known
};

inline const Event& first_hit(const Event& match) {
  return match.start != nullptr ? *match.start : match;
}

// In a pair the start gives every term that it has, and the end the others. Null if neither does.
inline const ValueInfo* term_info(const SitePlan& start, const SitePlan& end, std::size_t slot) {
  for (const SitePlan* plan : {&start, &end}) {
    if (const auto& info = plan->program->terms[slot]) return &*info;
  }
  const auto& lent = (*start.during_terms)[slot];
  return lent ? &*lent : nullptr;
}

inline const Value& term_value(const Event& match, std::size_t slot) {
  const Event& first = first_hit(match);
  return (first.plan->program->terms[slot] ? first : match).values[slot];
}

// Records of one thread for one recording, one after another; see source/plain_records.h. Their
// times are as an Event's.
struct PlainHits {
  QuestionId question{};
  std::uint64_t thread = 0;  // pid << 32 | tid
  std::span<const std::uint64_t> records;
  std::uint64_t count = 0;
};

// Takes the matches of all questions, each thread's in order. A pair comes as its end.
class EventSink {
 public:
  virtual ~EventSink() = default;
  // Waits for the output's reader only inside Source::finish().
  virtual void on_event(const Event& event) = 0;
  virtual void on_plain_hits(const PlainHits& /*hits*/) {}
  // The thread has ended or called exec, or some of its hits are missing here. 0 stands for all.
  virtual void on_break(std::uint32_t /*tid*/) {}
  virtual void on_thread_name(const ThreadName& /*thread*/) {}
  // False while a reader lags. Events should then stay in the source's buffers, which count
  // what they lose; the sink drops and counts those that it cannot keep.
  [[nodiscard]] virtual bool has_room() const { return true; }
};

}  // namespace sdt
