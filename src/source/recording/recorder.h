// Writes the events of one question as a recording, in bounded memory.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/output.h"
#include "query/planner.h"
#include "query/totals.h"
#include "source/recording/chunks.h"
#include "source/recording/notes.h"

namespace sdt {

class Recorder : public EventSink {
 public:
  Recorder(Output& output, const Planner& planner, QuestionId question);

  void begin(std::uint64_t time, const std::string& target, bool is_in_process);
  void on_event(const Event& event) override;
  void on_plain_hits(const PlainHits& hits) override;
  void on_break(std::uint32_t tid) override;
  void on_thread_name(const ThreadName& thread) override { threads_.push_back(thread); }
  // The whole run's.
  void note_losses(const Losses& losses);
  void note_warning(std::string_view text);
  void note_skipped(const SkippedSites& skipped) { skipped_.push_back(skipped); }

  // Writes what has waited for most of a second. To be called several times a second.
  void flush();
  void finish(std::uint64_t time);

  [[nodiscard]] std::uint64_t hits() const { return hits_; }

 private:
  struct KnownSite {
    std::uint32_t number = 0;
    std::uint32_t first_word = 0;  // in previous_words_
  };

  void describe_new_sites();
  void write_news();
  void add_hit(const Event& hit);
  void add_item(std::initializer_list<std::uint64_t> numbers);
  char* make_room(std::size_t size);
  char* name_thread(std::uint64_t thread, char* out);
  void end_chunk();
  void write(recording::ChunkKind kind, std::string_view content);

  Output& output_;
  const Planner& planner_;
  QuestionId question_;
  recording::ChunkWriter chunks_;
  std::vector<KnownSite> sites_;  // by SiteId
  std::uint32_t site_count_ = 0;

  std::string chunk_;
  std::size_t chunk_size_ = 0;
  std::uint64_t chunk_begun_at_ = 0;
  std::vector<std::uint64_t> previous_words_;
  std::uint64_t previous_time_ = 0;
  std::uint64_t previous_thread_ = 0;

  std::string packed_stack_;
  std::vector<ThreadName> threads_;
  std::vector<std::string> warnings_;
  std::vector<SkippedSites> skipped_;
  Losses losses_;
  std::uint64_t hits_ = 0;
};

}  // namespace sdt
