// All answers of a run, and the files that they go to.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "run/answer.h"

namespace sdt {

// In the order of their QuestionIds.
std::vector<Question> questions_of(const Request& request);

class Answers : public EventSink {
 public:
  struct Silent {
    QuestionId question{};
    unsigned number = 0;
  };

  explicit Answers(const Request& request);
  Answers(const Answers&) = delete;
  Answers& operator=(const Answers&) = delete;
  ~Answers() override;

  // Creates the files. It waits until the questions are known to be sound, so that a mistake in one
  // costs no earlier result.
  void open(Planner& planner);
  // The probes are attached: the first interval begins.
  void begin(const Source& source);

  void on_event(const Event& event) override;
  void on_plain_hits(const PlainHits& hits) override { answers_[raw(hits.question)]->take(hits); }
  void on_break(std::uint32_t tid) override;
  void on_thread_name(const ThreadName& thread) override;
  [[nodiscard]] bool has_room() const override;

  void on_target_killed(int signal);
  void on_time(Source& source, std::uint64_t now);
  [[nodiscard]] std::uint64_t next_due() const;
  void report_urgent_losses(Source& source);
  void flush();

  // Tracing is about to end. Until this call, nothing waits for a reader.
  void stop();
  void finish(Source& source, std::uint64_t end_time);
  // Waits until all is written. False if the rest had to be dropped.
  bool drain();

  [[nodiscard]] bool has_reader() const;
  // The questions that had no match.
  [[nodiscard]] std::vector<Silent> silent() const;

 private:
  Channel& add_channel(Output output);
  Channel& open_printing(const Printing& printing);
  void open(const Inquiry& inquiry, unsigned number);
  void pass_on_doubts();
  void print_json(const std::string& line);

  const Request& request_;
  Planner* planner_ = nullptr;
  std::deque<Channel> channels_;
  std::deque<Output> flames_;
  std::vector<Channel*> printed_;
  Channel* standard_output_ = nullptr;
  Outlets outlets_;  // ends before the files that it writes to
  std::optional<UnavailableValues> unavailable_;
  std::vector<std::unique_ptr<Answer>> answers_;  // by QuestionId
  std::vector<std::string> warnings_;  // they can come at any time, also in the middle of a line
};

}  // namespace sdt
