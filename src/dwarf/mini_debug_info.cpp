#include "dwarf/mini_debug_info.h"

#include <lzma.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>

#include "base/error.h"

namespace sdt {

std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& file) {
  constexpr std::uint64_t kMostBytes = 256 << 20;
  const Section* section = file.find_section(".gnu_debugdata");
  if (section == nullptr) return nullptr;
  lzma_stream stream = LZMA_STREAM_INIT;
  lzma_ret status = lzma_stream_decoder(&stream, kMostBytes, 0);
  const std::unique_ptr<lzma_stream, void (*)(lzma_stream*)> owner(&stream, lzma_end);
  stream.next_in = file.bytes(*section).data();
  stream.avail_in = file.bytes(*section).size();
  UniqueFd unpacked(::memfd_create("debugdata", MFD_CLOEXEC));
  std::array<std::uint8_t, 1 << 16> piece{};
  while (status == LZMA_OK && stream.total_out < kMostBytes) {
    stream.next_out = piece.data();
    stream.avail_out = piece.size();
    status = lzma_code(&stream, LZMA_FINISH);
    if (!write_all(unpacked.get(), as_text({piece.data(), stream.next_out}))) {
      throw system_error(file.path(), "unpack its .gnu_debugdata", errno);
    }
  }
  if (status != LZMA_STREAM_END) {
    throw Error({.cause = ".gnu_debugdata is damaged, or larger than 256 MiB",
                 .remedy = "install its debug file"});
  }
  return std::make_unique<ElfFile>(std::move(unpacked), file.path());
}

}  // namespace sdt
