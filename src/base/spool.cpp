#include "base/spool.h"

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "base/blocked_signals.h"

namespace sdt {

struct Spool::Queue {
  struct Piece {
    int fd = -1;
    std::string bytes;
  };

  void fail(int code) {
    const std::lock_guard lock(mutex);
    if (error == 0) error = code;
    pieces.clear();
    backlog = 0;
    changed.notify_all();
  }

  void write(const Piece& piece) {
    for (std::string_view rest = piece.bytes; !rest.empty() && error == 0;) {
      const ssize_t count = ::write(piece.fd, rest.data(), rest.size());
      if (count >= 0) {
        rest.remove_prefix(count);
      } else if (errno == EAGAIN) {
        // A traced command shares the descriptor, and may have made it non-blocking.
        pollfd room{.fd = piece.fd, .events = POLLOUT};
        ::poll(&room, 1, -1);
      } else if (errno != EINTR) {
        fail(errno);
      }
    }
  }

  void write_until_failure() {
    std::unique_lock lock(mutex);
    for (;;) {
      changed.wait(lock, [this] { return error != 0 || !pieces.empty(); });
      if (error != 0) return;
      const Piece piece = std::move(pieces.front());
      pieces.pop_front();
      lock.unlock();
      write(piece);
      lock.lock();
      if (error == 0) backlog -= piece.bytes.size();
      changed.notify_all();
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Piece> pieces;
  std::atomic<std::size_t> backlog = 0;  // with the piece that is being written
  std::atomic<int> error = 0;
  bool has_thread = false;
};

Spool::Spool() : queue_(std::make_shared<Queue>()) {}

Spool::~Spool() { abandon(); }

void Spool::push(int fd, std::string bytes) {
  const std::lock_guard lock(queue_->mutex);
  if (bytes.empty() || queue_->error != 0) return;
  if (!std::exchange(queue_->has_thread, true)) {
    const BlockedSignals blocked;
    std::thread([queue = queue_] { queue->write_until_failure(); }).detach();
  }
  queue_->backlog += bytes.size();
  queue_->pieces.push_back({fd, std::move(bytes)});
  queue_->changed.notify_all();
}

std::size_t Spool::backlog() const { return queue_->backlog; }

int Spool::error() const { return queue_->error; }

bool Spool::await_progress(int milliseconds) const {
  std::unique_lock lock(queue_->mutex);
  const std::size_t before = backlog();
  return queue_->changed.wait_for(lock, std::chrono::milliseconds(milliseconds),
                                  [&] { return backlog() < before || before == 0; });
}

void Spool::abandon() { queue_->fail(EPIPE); }

}  // namespace sdt
