// The entries and returns of functions, and the halves of spans -> calls inside one another.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "query/totals.h"

namespace sdt {

// A function or a span.
struct Callee {
  std::string name;  // "libc:malloc", "db:query"
  std::string short_name;
  bool is_function = false;
  bool has_tail_calls = false;
};

struct OpenCall {
  const Callee* callee = nullptr;
  const SitePlan* start = nullptr;
  std::uint64_t time = 0;
  std::uint64_t frame = 0;   // or what tells a span from others of its name
  std::uint64_t caller = 0;  // its return address; 0 where that is not known
  std::uint64_t in_callees = 0;
  std::uint64_t end_time = 0;  // of a span that has ended before the calls inside it
  std::uint32_t node = 0;      // for the listener
};

// The calls of one thread or goroutine, outermost first.
struct CallStack {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::size_t ended_spans = 0;  // that wait for the calls above them
  std::uint64_t latest = 0;     // the time of its last hit
  std::vector<OpenCall> calls;
};

enum class CallEnd : std::uint8_t {
  returned,
  unwound,  // by an exception or longjmp; its time is that of the next hit
  open,     // when its thread or the run ended, or hits were lost
};

// In both, the call is the last of the stack.
class CallListener {
 public:
  virtual ~CallListener() = default;
  virtual void on_enter(CallStack& stack, const Event& event) = 0;
  // `event` is null unless it is the call's own end.
  virtual void on_leave(CallStack& stack, CallEnd how, std::uint64_t time, const Event* event) = 0;
  // A hit that neither begins nor ends a call.
  virtual void on_instant(const CallStack& /*stack*/, const Event& /*event*/) {}
  // No call of the stack is open any more, and it is about to go.
  virtual void on_done(const CallStack& /*stack*/) {}
};

class CallNesting {
 public:
  CallNesting(const SiteTable& sites, QuestionId question, CallListener& listener, Losses& losses)
      : sites_(sites), question_(question), listener_(listener), losses_(losses) {}

  void on_event(const Event& event);
  // 0 stands for all threads.
  void close(std::uint32_t tid, std::uint64_t time = 0);
  // Spans of one thread have overlapped without nesting.
  [[nodiscard]] bool has_overlaps() const { return has_overlaps_; }

 private:
  struct SiteRole {
    const Callee* callee = nullptr;
    Role role = Role::single;
    bool is_alias = false;  // another site has the same hits
  };

  void learn_new_sites();
  CallStack& stack_of(const Event& event);
  void enter(CallStack& stack, const Callee& callee, const Event& event);
  void leave(CallStack& stack, const Callee& callee, const Event& event);
  void unwind(CallStack& stack, const OpenCall& next);
  void pop(CallStack& stack, CallEnd how, std::uint64_t time, const Event* event = nullptr);

  const SiteTable& sites_;
  QuestionId question_;
  CallListener& listener_;
  Losses& losses_;
  std::vector<SiteRole> roles_;  // by SiteId
  std::map<std::string, Callee> callees_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, CallStack>
      stacks_;  // by pid, and tid or goroutine
  CallStack* latest_ = nullptr;
  bool has_overlaps_ = false;
};

}  // namespace sdt
