#include "run/outlets.h"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "base/message_hooks.h"
#include "base/messages.h"
#include "run/stop_signals.h"

namespace sdt {
namespace {

constexpr int kSecondsForReaderAfterSigterm = 5;
constexpr std::size_t kLargestMessageBacklog = 64 << 20;

}  // namespace

Outlets::Outlets() {
  message_hooks().write = [this](std::string lines) {
    if (messages_->backlog() < kLargestMessageBacklog) {
      messages_->push(STDERR_FILENO, std::move(lines));
    }
  };
}

Outlets::~Outlets() {
  drain();
  message_hooks().write = nullptr;
}

const Spool& Outlets::take(Output& output) {
  const FileId file = file_id(output.fd());
  Spool& spool = data_[file];
  if (file == file_id(STDERR_FILENO) && messages_ != &spool) {
    await_reader(*messages_, 0);
    messages_ = &spool;
  }
  output.write_through([this, &spool](int fd, const std::string& bytes) {
    if (may_wait_) await_reader(spool, kComfortableBacklog);
    spool.push(fd, bytes);
    return spool.error();
  });
  return spool;
}

void Outlets::drain() {
  for (auto& [file, spool] : data_) await_reader(spool, 0);
  await_reader(*messages_, 0);
}

// A pager waits for its user, also after Ctrl-C. But whoever sends SIGTERM expects an end.
void Outlets::await_reader(Spool& spool, std::size_t backlog) {
  for (int idle_seconds = 0; spool.backlog() > backlog;) {
    if (spool.await_progress(1000)) {
      idle_seconds = 0;
    } else if (end_was_demanded() && ++idle_seconds == kSecondsForReaderAfterSigterm) {
      spool.abandon();
      is_incomplete_ = true;
      warn(fmt::format("nobody has read the output for {} seconds, so the rest of it is dropped",
                       kSecondsForReaderAfterSigterm));
    } else if (may_wait_ && &spool != messages_ && !std::exchange(has_told_of_waiting_, true)) {
      note("tracing has ended; waiting for the output to be read");
    }
  }
}

}  // namespace sdt
