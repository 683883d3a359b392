#include "source/recording/recording.h"

#include "base/files.h"
#include "source/recording/chunks.h"

namespace sdt {

Recording::Recording(const std::string& path) : Recording(open_regular_file(path), path) {}

Recording::Recording(UniqueFd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {
  recording::ChunkReader chunks(fd_.get(), path_, recording::ChunkKind::notes);
  while (const auto content = chunks.next()) {
    has_senseless_notes_ |= !recording::read_note(*content, notes_);
  }
}

bool Recording::is_one(int fd) { return recording::has_magic(fd); }

}  // namespace sdt
