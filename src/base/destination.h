// Where output goes. Root often writes into directories that other users control, so a path is
// resolved once, link by link, and all later work goes through the directory that was reached.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/unique_fd.h"

namespace sdt {

class Destination {
 public:
  // Throws an Error if the directory is missing, or if another user's link may lead astray.
  explicit Destination(std::string path);

  // Of the file that is there now.
  [[nodiscard]] const std::optional<struct stat>& status() const { return status_; }

  // Throws what open() would, as far as that can be known without touching the file.
  void require_writable() const;

  // Creates or empties the file, and opens it for writing with further `flags`. With a `mode`, it
  // gets that one even if it was there.
  UniqueFd open(int flags = 0, std::optional<mode_t> mode = std::nullopt) const;

  // Readers see the old content or the new, never a part; on failure nothing is left behind.
  // A file that exists keeps its owner and mode, and a symbolic link to it stays a link. If
  // `mode_if_new` lets it be run, all who may read it may then run it.
  void replace(std::string_view content, mode_t mode_if_new = 0666) const;

 private:
  void resolve();
  void refuse_hard_link(const struct stat& file) const;

  std::string path_;
  UniqueFd directory_;
  std::string name_;
  std::optional<struct stat> status_;
  bool is_link_ = false;
  bool is_descriptor_ = false;  // the name is a link in /proc, as behind /dev/stdout
};

inline void replace_file(const std::string& path, std::string_view content,
                         mode_t mode_if_new = 0666) {
  Destination(path).replace(content, mode_if_new);
}

}  // namespace sdt
