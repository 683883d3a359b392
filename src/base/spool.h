// Writing that never keeps its caller waiting, however long the reader takes.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace sdt {

// A queue for one pipe, terminal or file, and the thread that empties it. It has no limit of its
// own: the caller watches backlog().
class Spool {
 public:
  Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();  // drops what is not written yet

  void push(int fd, std::string bytes);

  [[nodiscard]] std::size_t backlog() const;  // in bytes
  // The errno of the write that failed, or 0. All that follows it is dropped.
  [[nodiscard]] int error() const;

  // Waits until the reader takes something; false if it has not within that time.
  bool await_progress(int milliseconds) const;
  // Drops what is not written yet, and all that follows, as if the reader had gone.
  void abandon();

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;  // shared with a thread that may be stuck in a write
};

}  // namespace sdt
