// Noticing that a probed file changes. A uprobe belongs to an inode and an offset, so in a file
// that is overwritten in place it lands in the middle of other code.
#pragma once

#include <chrono>
#include <csignal>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/files.h"

namespace sdt::kernel {

bool is_on_overlayfs(int fd);

// To be used by one thread, which gets the kernel's word as a signal.
class FileWatch {
 public:
  struct Change {
    enum class Kind : std::uint8_t {
      opened_for_writing,  // the writer waits until forget()
      written,             // where we may not take a lease, which is what makes a writer wait
      copied_up,           // by overlayfs: the path leads to another inode
    };
    FileId file;
    Kind kind = Kind::written;
  };

  FileWatch();
  FileWatch(const FileWatch&) = delete;
  FileWatch& operator=(const FileWatch&) = delete;
  ~FileWatch();

  // False, with errno set, if it cannot be watched.
  [[nodiscard]] bool add(int fd);
  void forget(FileId file);
  void forget_all() { files_.clear(); }

  // Readable when a file is about to be written. A copy-up shows only by asking.
  [[nodiscard]] int fd() const { return signals_.get(); }
  // Each change is given once.
  std::vector<Change> take_changes(bool is_readable);

 private:
  struct Watched {
    UniqueFd fd;  // our own, and the holder of the lease
    int inotify_watch = -1;
    std::optional<std::chrono::nanoseconds> birth;  // only on overlayfs
    bool is_reported = false;
  };

  void find_writers(std::vector<Change>& changes);
  void find_copy_ups(std::vector<Change>& changes);

  sigset_t former_mask_{};
  UniqueFd signals_;
  UniqueFd inotify_;  // made only when it is needed: closing it takes milliseconds
  std::map<FileId, Watched> files_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace sdt::kernel
