// Writes the events of one question as a recording, in bounded memory.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/output.h"
#include "query/planner.h"
#include "query/totals.h"
#include "source/record_decoder.h"
#include "source/recording/chunks.h"
#include "source/recording/notes.h"

namespace sdt {

class Recorder : public EventSink {
 public:
  Recorder(const Planner& planner, QuestionId question) : planner_(planner), question_(question) {}

  // Starts a file. Only a question that has kept_bytes can have more than one.
  void open(Output& output);
  void close() { output_ = nullptr; }
  [[nodiscard]] bool is_open() const { return output_ != nullptr; }
  // It takes a while, so a snapshot has it done beforehand, with no file open.
  void describe_new_sites();
  void begin(std::uint64_t time, const std::string& target, bool is_in_process);
  void on_event(const Event& event) override;
  void on_plain_hits(const PlainHits& hits) override;
  void on_break(std::uint32_t tid) override;
  void on_thread_name(const ThreadName& thread) override { threads_.push_back(thread); }
  // The whole run's.
  void note_losses(const Losses& losses);
  void note_warning(std::string_view text);
  void note_skipped(const SkippedSites& skipped) { skipped_.push_back(skipped); }
  void note_off(const TurnedOff& off) { turned_off_.push_back(off); }
  void note_snapshot(const Snapshot& snapshot);
  // As a hit of the marker sdt:trigger.
  void add_trigger(const Origin& origin, std::string_view probe,
                   std::optional<std::uint64_t> duration);

  // Writes what has waited for most of a second. To be called several times a second.
  void flush();
  void finish(std::uint64_t time);

  [[nodiscard]] std::uint64_t hits() const { return hits_; }

 private:
  struct KnownSite {
    std::uint32_t number = 0;
    std::uint32_t first_word = 0;  // in previous_words_
  };

  void describe_trigger();
  void write_news();
  void add_hit(const Event& hit);
  void add_item(std::initializer_list<std::uint64_t> numbers);
  char* make_room(std::size_t size);
  char* name_thread(std::uint64_t thread, char* out);
  void start_chunk();
  void end_chunk();
  void write(recording::ChunkKind kind, std::string_view content);

  Output* output_ = nullptr;
  const Planner& planner_;
  QuestionId question_;
  recording::ChunkWriter chunks_;
  std::vector<KnownSite> sites_;  // by SiteId
  std::uint32_t site_count_ = 0;
  std::string site_chunks_;  // for the next snapshot
  bool has_triggers_ = false;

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
  std::vector<TurnedOff> turned_off_;
  Losses losses_;
  std::uint64_t hits_ = 0;
};

}  // namespace sdt
