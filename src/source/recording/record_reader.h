// The items of a recording's chunks of records.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "hit/host.h"
#include "query/recorded_sites.h"
#include "source/record_decoder.h"
#include "source/recording/notes.h"

namespace sdt::recording {

class RecordReader {
 public:
  struct KnownSite {
    std::vector<std::uint8_t> kinds;  // of its values
    std::size_t first_word = 0;       // in previous_words_
    const RecordedSite* origin = nullptr;
  };
  struct Item {
    enum class Kind : std::uint8_t { hit, thread_break, loss, damage, end_of_chunk };
    Kind kind = Kind::end_of_chunk;
    std::uint64_t subject = 0;  // a site's number, a tid, or a hit_loss
    std::uint64_t count = 0;    // of a loss
  };

  explicit RecordReader(const Notes& notes);

  // All sites' numbers are below this.
  [[nodiscard]] std::size_t site_limit() const { return sites_.size(); }

  // False for one whose number a later site has too.
  [[nodiscard]] bool knows(const RecordedSite& site) const {
    return site.number < sites_.size() && sites_[site.number].origin == &site;
  }

  // `content` must stay as it is until the chunk's end.
  void begin_chunk(std::string_view content);
  // After damage, the chunk is at its end.
  Item next();

  // Of the latest hit.
  [[nodiscard]] const Origin& origin() const { return origin_; }
  [[nodiscard]] const hit_input* values() const { return values_.data(); }

 private:
  std::uint64_t varint();
  bool read_hit(const KnownSite& site, bool has_states);

  std::vector<KnownSite> sites_;
  std::vector<std::uint64_t> previous_words_;
  std::string_view rest_;
  bool is_damaged_ = false;
  Origin origin_;
  std::array<hit_input, HIT_MAX_VALUES> values_{};
};

}  // namespace sdt::recording
