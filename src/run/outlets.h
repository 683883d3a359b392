// All that sdt-trace writes goes through here, so that no reader can keep it from its target.
#pragma once

#include <cstddef>
#include <map>

#include "base/files.h"
#include "base/output.h"
#include "base/spool.h"

namespace sdt {

class Outlets {
 public:
  Outlets();  // takes standard error over
  Outlets(const Outlets&) = delete;
  Outlets& operator=(const Outlets&) = delete;
  ~Outlets();

  // Gives the queue through which the output goes from now on.
  const Spool& take(Output& output);

  // Its reader keeps up.
  [[nodiscard]] bool has_room(const Spool& spool) const {
    return may_wait_ || spool.backlog() < kComfortableBacklog;
  }
  // Whatever can be dropped must be.
  [[nodiscard]] bool is_full(const Spool& spool) const {
    return !may_wait_ && spool.backlog() >= kLargestBacklog;
  }

  // The target no longer depends on us, so from now on a write waits for its reader.
  void allow_waiting() { may_wait_ = true; }
  // For a recording, which has no end of tracing to tell of.
  void wait_silently() { may_wait_ = has_told_of_waiting_ = true; }
  // Waits until all is written.
  void drain();
  // Whether a reader was given up, after a request to end.
  [[nodiscard]] bool is_incomplete() const { return is_incomplete_; }

 private:
  static constexpr std::size_t kComfortableBacklog = 1 << 20;
  static constexpr std::size_t kLargestBacklog = 32 << 20;

  void await_reader(Spool& spool, std::size_t backlog);

  // One for each file, which keeps data and messages in order where they share it.
  std::map<FileId, Spool> data_;
  Spool own_messages_;
  Spool* messages_ = &own_messages_;
  bool may_wait_ = false;
  bool has_told_of_waiting_ = false;
  bool is_incomplete_ = false;
};

}  // namespace sdt
