#include "source/recording/chunks.h"

#include <endian.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"

namespace sdt::recording {
namespace {

constexpr std::string_view kMagic = "\x89SDT\r\n\x1a\n";
constexpr std::string_view kMarker = "\xf5sdt";
constexpr std::size_t kFileHeaderSize = 12;
constexpr std::size_t kChunkHeaderSize = 16;
constexpr std::size_t kLargestContent = 64 << 20;
constexpr std::size_t kSearchBlock = 1 << 16;
// The fastest level that still codes single bytes by their frequency.
constexpr int kCompressionLevel = 1;

void append_number(std::uint32_t number, std::string& out) {
  number = htole32(number);
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

std::uint32_t number_at(const char* bytes) {
  std::uint32_t number = 0;
  std::memcpy(&number, bytes, sizeof number);
  return le32toh(number);
}

std::uint32_t checksum(std::uint32_t kind, std::string_view payload) {
  return ::crc32_z(kind, reinterpret_cast<const Bytef*>(payload.data()), payload.size());
}

}  // namespace

bool has_magic(int fd) {
  std::string start(kMagic.size(), '\0');
  return ::pread(fd, start.data(), start.size(), 0) > 0 && start == kMagic;
}

struct ChunkWriter::Compressor {
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string buffer;
};

ChunkWriter::ChunkWriter() : compressor_(std::make_unique<Compressor>()) {}
ChunkWriter::~ChunkWriter() = default;

void ChunkWriter::append_file_header(std::string& out) {
  out += kMagic;
  append_number(kFormatVersion, out);
}

void ChunkWriter::append(ChunkKind kind, std::string_view content, std::string& out) {
  std::string& buffer = compressor_->buffer;
  buffer.resize(std::max(buffer.size(), ZSTD_compressBound(content.size())));
  const std::size_t size =
      ZSTD_compressCCtx(compressor_->context.get(), buffer.data(), buffer.size(), content.data(),
                        content.size(), kCompressionLevel);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  const std::string_view payload(buffer.data(), size);
  out += kMarker;
  append_number(static_cast<std::uint32_t>(kind), out);
  append_number(size, out);
  append_number(checksum(static_cast<std::uint32_t>(kind), payload), out);
  out += payload;
}

struct ChunkReader::Header {
  std::uint32_t kind = 0;
  std::uint32_t size = 0;
  std::uint32_t checksum = 0;
};

struct ChunkReader::Decompressor {
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

ChunkReader::ChunkReader(int fd, const std::string& path, ChunkKind kind)
    : fd_(fd),
      path_(path),
      kind_(kind),
      position_(kFileHeaderSize),
      decompressor_(std::make_unique<Decompressor>()) {
  struct stat status {};
  ::fstat(fd, &status);
  size_ = status.st_size;
  std::array<char, kFileHeaderSize> header{};
  if (!read(0, header.size(), header.data()) || !has_magic(fd)) {
    throw Error({.subject = path,
                 .cause = size_ == 0 ? "it is empty" : "it is not a recording",
                 .remedy = "name a file that `sdt-trace --record` wrote"});
  }
  if (const std::uint32_t version = number_at(&header[kMagic.size()]); version != kFormatVersion) {
    throw Error({.subject = path,
                 .cause = fmt::format("it has format {}, and this sdt reads only up to format {}",
                                      version, kFormatVersion),
                 .remedy = "read it with the newer release of sdt that wrote it"});
  }
}

ChunkReader::~ChunkReader() = default;

bool ChunkReader::read(std::uint64_t position, std::size_t size, void* to) const {
  if (position + size > size_) return false;
  const ssize_t count = ::pread(fd_, to, size, static_cast<off_t>(position));
  if (count < 0) throw system_error(path_, "read it", errno);
  return static_cast<std::size_t>(count) == size;
}

std::optional<ChunkReader::Header> ChunkReader::header_at(std::uint64_t position) const {
  std::array<char, kChunkHeaderSize> bytes{};
  if (!read(position, bytes.size(), bytes.data()) ||
      std::string_view(bytes.data(), kMarker.size()) != kMarker) {
    return std::nullopt;
  }
  const Header header{number_at(&bytes[4]), number_at(&bytes[8]), number_at(&bytes[12])};
  const bool fits = position + bytes.size() + header.size <= size_;
  return fits && header.size <= ZSTD_compressBound(kLargestContent) ? std::optional(header)
                                                                    : std::nullopt;
}

bool ChunkReader::read_payload(const Header& header) {
  payload_.resize(header.size);
  if (read(position_ + kChunkHeaderSize, payload_.size(), payload_.data()) &&
      checksum(header.kind, payload_) == header.checksum) {
    return true;
  }
  bytes_checked_in_vain_ += header.size;
  return false;
}

// Moves on to the next place that may start a chunk.
bool ChunkReader::find_marker() {
  // A file that is all false markers must not take for ever.
  if (bytes_checked_in_vain_ > 4 * size_ + kLargestContent) return false;
  std::string block;
  for (++position_; position_ + kChunkHeaderSize <= size_;
       position_ += block.size() - (kMarker.size() - 1)) {
    block.resize(std::min<std::uint64_t>(kSearchBlock, size_ - position_));
    if (!read(position_, block.size(), block.data())) break;
    if (const std::size_t at = block.find(kMarker); at != std::string::npos) {
      position_ += at;
      bytes_checked_in_vain_ += block.size();
      return true;
    }
  }
  return false;
}

std::optional<std::string_view> ChunkReader::next() {
  for (bool is_lost = false; position_ < size_;) {
    const std::optional<Header> header = header_at(position_);
    const std::uint64_t end = position_ + kChunkHeaderSize + (header ? header->size : 0);
    const bool is_wanted = header && header->kind == static_cast<std::uint32_t>(kind_);
    // Notes are few, so the reader of records checks every chunk, and counts all damage.
    const bool may_skip = header && !is_wanted && kind_ == ChunkKind::notes && !is_lost &&
                          (end == size_ || header_at(end));
    if (!may_skip && (!header || !read_payload(*header))) {
      is_lost = true;
      if (find_marker()) continue;
      break;
    }
    damaged_places_ += std::exchange(is_lost, false) ? 1 : 0;
    position_ = end;
    if (!is_wanted) continue;
    const auto size = ZSTD_getFrameContentSize(payload_.data(), payload_.size());
    content_.resize(size <= kLargestContent ? size : 0);
    if (ZSTD_decompressDCtx(decompressor_->context.get(), content_.data(), content_.size(),
                            payload_.data(), payload_.size()) == size &&
        size <= kLargestContent) {
      return content_;
    }
    ++damaged_places_;
  }
  position_ = size_;
  return std::nullopt;
}

}  // namespace sdt::recording
