// The starts that wait for their ends, in bounded memory.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "query/event.h"
#include "query/totals.h"

namespace sdt {

class OpenStarts {
 public:
  void open(const Event& start);
  // The start that `end` closes, valid until the next call; null if there is none.
  const Event* close(const Event& end);

  void forget_thread(std::uint32_t tid);
  void forget_all();

  [[nodiscard]] const Losses& losses() const { return losses_; }

 private:
  // An Event with copies of what it points to.
  struct Kept {
    Event event;
    std::vector<Value> args;
    std::string texts;
    Stack stack;

    void assign(const Event& hit);
    [[nodiscard]] std::size_t bytes() const;
  };
  using Starts = std::deque<std::unique_ptr<Kept>>;  // of one thread, oldest first

  static Starts::iterator find_frame(Starts& starts, std::uint64_t stack_pointer);
  std::unique_ptr<Kept> take(Starts& starts, const Starts::iterator& start);
  void drop_older_half();

  std::unordered_map<std::uint32_t, Starts> threads_;
  std::unique_ptr<Kept> closed_;  // its buffers serve the next start
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
  Losses losses_;
};

}  // namespace sdt
