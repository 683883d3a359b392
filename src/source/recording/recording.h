// A recording that is open for reading.
#pragma once

#include <string>

#include "base/unique_fd.h"
#include "source/recording/notes.h"

namespace sdt {

class Recording {
 public:
  // Reads all but the hits. Throws an Error for a file that is no recording, or of a later format.
  explicit Recording(const std::string& path);
  Recording(UniqueFd fd, std::string path);

  static bool is_one(int fd);

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const recording::Notes& notes() const { return notes_; }
  // Notes that are whole, and still make no sense.
  [[nodiscard]] bool has_senseless_notes() const { return has_senseless_notes_; }

 private:
  UniqueFd fd_;
  std::string path_;
  recording::Notes notes_;
  bool has_senseless_notes_ = false;
};

}  // namespace sdt
