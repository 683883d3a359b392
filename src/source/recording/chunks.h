// A recording's outer form: a header, then compressed chunks that each have a checksum.
// docs/internals/recording-format.md describes the format.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/unique_fd.h"

namespace sdt::recording {

constexpr std::uint32_t kFormatVersion = 1;

enum class ChunkKind : std::uint32_t { notes = 1, records = 2 };

bool has_magic(int fd);

class ChunkWriter {
 public:
  ChunkWriter();
  ~ChunkWriter();

  static void append_file_header(std::string& out);
  void append(ChunkKind kind, std::string_view content, std::string& out);

 private:
  struct Compressor;
  std::unique_ptr<Compressor> compressor_;
};

// Goes through the chunks of one kind. It passes over what is damaged, and finds the next chunk.
class ChunkReader {
 public:
  // Throws an Error for a file that is no recording, or of a later format.
  ChunkReader(int fd, const std::string& path, ChunkKind kind);
  ~ChunkReader();

  // Valid until the next call; none at the end of the file.
  std::optional<std::string_view> next();

  // Stretches that next() has passed over so far. One that reaches the end of the file is a cut.
  [[nodiscard]] std::uint64_t damaged_places() const { return damaged_places_; }
  [[nodiscard]] double share_read() const { return static_cast<double>(position_) / size_; }

 private:
  struct Header;
  struct Decompressor;

  [[nodiscard]] std::optional<Header> header_at(std::uint64_t position) const;
  bool read_payload(const Header& header);
  bool find_marker();
  bool read(std::uint64_t position, std::size_t size, void* to) const;

  int fd_;
  const std::string& path_;
  ChunkKind kind_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
  std::uint64_t damaged_places_ = 0;
  std::uint64_t bytes_checked_in_vain_ = 0;
  std::string payload_;
  std::string content_;
  std::unique_ptr<Decompressor> decompressor_;
};

}  // namespace sdt::recording
