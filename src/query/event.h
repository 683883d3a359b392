// One hit of a site. An Event owns nothing: it points into its engine's buffers, and is valid only
// during the call that it is passed to.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "query/plan.h"
#include "stack/frames.h"

namespace sdt {

struct Value {
  enum class State : std::uint8_t {
    ok,
    cut,         // a string longer than Question::string_size; `text` is its beginning
    unreadable,  // its memory could not be read, or its Location is Unavailable
    absent,      // a key that this site does not have
    forbidden,   // the target's sandbox does not allow the system call that would read it
  };
  // An integer, cut to its size and extended by its sign; the bits of a float; a string's address.
  std::uint64_t bits = 0;
  std::string_view text;  // a string's bytes, with no NUL at the end
  State state = State::ok;
};

struct Event {
  const SitePlan* plan = nullptr;
  std::uint64_t time = 0;  // nanoseconds of CLOCK_MONOTONIC
  std::uint32_t pid = 0;   // both as the tracer's pid namespace numbers them
  std::uint32_t tid = 0;
  // Only for Pairing::by_frame; with the site's InFunction::frame_offset added.
  std::uint64_t stack_pointer = 0;
  // One for each of Site::args. Those outside Binding::used_args may hold anything.
  std::span<const Value> args;
  const Stack* stack = nullptr;  // with Question::stack; not needed at a Role::end
  const Event* start = nullptr;  // set in the end of a pair
};

// Takes the matches of a question, each thread's in order. A pair comes as its end.
class EventSink {
 public:
  virtual ~EventSink() = default;
  // Waits for the output's reader only inside Engine::finish().
  virtual void on_event(const Event& event) = 0;
  // False while that reader lags. Events should then stay in the engine's buffers, which count
  // what they lose; the sink drops and counts those that it cannot keep.
  [[nodiscard]] virtual bool has_room() const { return true; }
};

}  // namespace sdt
