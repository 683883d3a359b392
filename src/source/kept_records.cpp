#include "source/kept_records.h"

#include <algorithm>

namespace sdt {
namespace {

constexpr std::size_t kBlockWords = 2048;
constexpr std::size_t kHeadWords = 3;

}  // namespace

void KeptRecords::add(RecordWords record, const Origin& origin) {
  if (most_bytes_ == 0) return;
  const std::size_t size = kHeadWords + record.size();
  if (blocks_.empty() || blocks_.back().words.size() + size > blocks_.back().words.capacity()) {
    blocks_.emplace_back().words.reserve(std::max(kBlockWords, size));
    bytes_ += 8 * blocks_.back().words.capacity();
  }
  for (; bytes_ > most_bytes_ && blocks_.size() > 1; blocks_.pop_front()) {
    bytes_ -= 8 * blocks_.front().words.capacity();
    cut_ = blocks_.front().latest + 1;
  }
  Block& block = blocks_.back();
  block.words.insert(block.words.end(), {origin.thread(), origin.time, record.size()});
  block.words.insert(block.words.end(), record.begin(), record.end());
  block.latest = latest_ = std::max(latest_, origin.time);
  turnover_ += 8 * size;
}

HistoryCuts KeptRecords::read(std::uint64_t since, const Visitor& visit,
                              const BreakListener& on_break) const {
  for (const Block& block : blocks_) {
    for (RecordWords rest = block.words; !rest.empty(); rest = rest.subspan(kHeadWords + rest[2])) {
      const Origin origin{rest[1], static_cast<std::uint32_t>(rest[0] >> 32),
                          static_cast<std::uint32_t>(rest[0])};
      if (origin.time < std::max(since, cut_)) continue;
      rest[2] == 0 ? on_break(origin.tid) : visit(rest.subspan(kHeadWords, rest[2]), origin);
    }
  }
  return {{0, cut_}};
}

}  // namespace sdt
