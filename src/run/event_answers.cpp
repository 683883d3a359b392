#include "run/event_answers.h"

#include <fmt/format.h>

#include "base/messages.h"
#include "base/text.h"
#include "report/event_json.h"
#include "report/event_text.h"
#include "report/timeline.h"
#include "report/timeline_size.h"
#include "source/recording/recorder.h"

namespace sdt {
namespace {

class PrintedEvents final : public Answer {
 public:
  explicit PrintedEvents(const AnswerSetup& setup) : Answer(setup), opened_at_(monotonic_now()) {}

  // A live hit may come a moment before this.
  void begin(std::uint64_t now, Engine /*engine*/) override { open_stream(now); }

 private:
  void open_stream(std::uint64_t now) {
    if (stream_) return;
    Output& output = setup_.channel->output;
    if (setup_.channel->is_json) {
      stream_ = std::make_unique<JsonEvents>(output, question_, setup_.number);
    } else {
      stream_ = std::make_unique<TextEvents>(output, setup_.planner.sites(), setup_.id, question_,
                                             setup_.is_replay ? now : opened_at_);
    }
  }

  void on_event(const Event& event) override {
    open_stream(event.time);
    stream_->on_event(event);
  }

  std::uint64_t opened_at_;
  std::unique_ptr<EventSink> stream_;
};

class TimelineAnswer final : public Answer {
 public:
  explicit TimelineAnswer(const AnswerSetup& setup)
      : Answer(setup), timeline_(setup.channel->output, question_) {}

  void finish(Source& /*source*/, std::uint64_t /*end_time*/) override {
    timeline_.finish();
    if (const auto warning = size_.warning(question_)) warn(*warning);
  }
  void on_thread_name(const ThreadName& thread) override { timeline_.on_thread_name(thread); }

 private:
  void on_event(const Event& event) override {
    timeline_.on_event(event);
    size_.add(event);
  }

  Timeline timeline_;
  TimelineSize size_;
};

// A full disk ends the run in good order, and leaves a file that can be read.
class RecordingAnswer final : public Answer {
 public:
  RecordingAnswer(const AnswerSetup& setup, std::string path, std::string target)
      : Answer(setup),
        path_(std::move(path)),
        target_(std::move(target)),
        recorder_(setup.planner, setup.id) {
    recorder_.open(setup.channel->output);
  }

  void begin(std::uint64_t now, Engine engine) override {
    attempt([&] { recorder_.begin(now, target_, engine == Engine::inprocess); });
    if (question_.filter.text.empty()) return;
    note(fmt::format("{} keeps only what passes --where '{}'", path_, question_.filter.text));
  }
  void on_break(std::uint32_t tid) override {
    attempt([&] { recorder_.on_break(tid); });
  }
  void on_thread_name(const ThreadName& thread) override { recorder_.on_thread_name(thread); }
  void on_warning(std::string_view text) override { recorder_.note_warning(text); }
  void on_skipped(const SkippedSites& skipped) override { recorder_.note_skipped(skipped); }
  void on_turned_off(const TurnedOff& off) override { recorder_.note_off(off); }

  void on_time(Source& source, std::uint64_t /*now*/) override {
    attempt([&] {
      recorder_.note_losses(losses(source));
      recorder_.flush();
    });
  }

  void finish(Source& source, std::uint64_t end_time) override {
    attempt([&] {
      recorder_.note_losses(losses(source));
      recorder_.finish(end_time);
      setup_.outlets.drain();
      setup_.channel->output.flush();
    });
    if (failure_ || recorder_.hits() == 0) return;
    note(fmt::format("recorded {} in {}; ask about them with --from",
                     counted(recorder_.hits(), "hit"), path_));
  }

  void check_success() const override {
    if (!failure_) return;
    Diagnosis diagnosis = failure_->diagnosis();
    diagnosis.remedy = "--from reads what was written before; make room, or record elsewhere";
    throw Error(std::move(diagnosis));
  }

  [[nodiscard]] bool has_reader() const override { return !failure_ && Answer::has_reader(); }

 private:
  void on_event(const Event& event) override {
    attempt([&] { recorder_.on_event(event); });
  }
  void on_plain_hits(const PlainHits& hits) override {
    attempt([&] { recorder_.on_plain_hits(hits); });
  }

  void attempt(const auto& write) {
    try {
      if (!failure_) write();
    } catch (const Error& error) {
      failure_ = error;
    }
  }

  std::string path_;
  std::string target_;
  Recorder recorder_;
  std::optional<Error> failure_;
};

}  // namespace

std::unique_ptr<Answer> make_printed_events(const AnswerSetup& setup) {
  return std::make_unique<PrintedEvents>(setup);
}

std::unique_ptr<Answer> make_timeline(const AnswerSetup& setup) {
  return std::make_unique<TimelineAnswer>(setup);
}

std::unique_ptr<Answer> make_recording(const AnswerSetup& setup, std::string path,
                                       std::string target) {
  return std::make_unique<RecordingAnswer>(setup, std::move(path), std::move(target));
}

}  // namespace sdt
