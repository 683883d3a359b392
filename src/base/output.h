#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/unique_fd.h"

namespace sdt {

// Buffered data output. A reader that has gone (`| head`) is no error: the rest is discarded, and
// is_closed() tells. Any other failure throws an Error, so end with flush().
class Output {
 public:
  Output();  // standard output
  // Creates or empties the file. With a `mode`, it gets that one even if it was there.
  explicit Output(const std::string& path, std::optional<mode_t> mode = std::nullopt);

  void write(std::string_view text) {
    buffer_ += text;
    flush_if_full();
  }
  // For formatting in place: append, then call flush_if_full().
  std::string& buffer() { return buffer_; }
  void flush_if_full() {
    if (buffer_.size() >= kBlockSize) flush();
  }
  void flush();

  // From now on `writer` takes the bytes. It returns 0, or the errno of a failure.
  using Writer = std::function<int(int fd, const std::string& bytes)>;
  void write_through(Writer writer) { writer_ = std::move(writer); }

  [[nodiscard]] bool is_closed() const { return is_closed_; }
  [[nodiscard]] int fd() const { return file_ ? file_.get() : STDOUT_FILENO; }

 private:
  static constexpr std::size_t kBlockSize = 65536;

  std::string name_;
  UniqueFd file_;
  Writer writer_;
  std::string buffer_;
  bool is_closed_ = false;
};

}  // namespace sdt
