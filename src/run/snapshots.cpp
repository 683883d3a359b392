#include "run/snapshots.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>

#include "base/messages.h"
#include "base/text.h"
#include "process/death.h"
#include "report/values.h"
#include "run/stop_signals.h"
#include "source/recording/recorder.h"

namespace sdt {
namespace {

// A snapshot waits this long for more triggers, unless that would cost a part of its history.
constexpr std::uint64_t kSharingTime = 100'000'000;
constexpr std::uint64_t kShareOfHistoryToSpare = 8;
constexpr std::uint64_t kTimeBetweenLooks = 2'000'000;
// Times of one hit differ by up to this, where two questions have them from different clocks.
constexpr std::uint64_t kSameMoment = 200;
constexpr std::size_t kMostMarks = 1000;
constexpr std::size_t kMostWarnings = 100;
constexpr std::size_t kMostNames = 1 << 16;

struct Trigger {
  Origin origin;
  std::string probe;
  std::optional<std::uint64_t> duration;
};

class Snapshots final : public Answer {
 public:
  Snapshots(const AnswerSetup& setup, const Inquiry& inquiry, std::string target,
            SnapshotListener on_written)
      : Answer(setup),
        path_(inquiry.recording_path),
        options_(inquiry.snapshots),
        target_(std::move(target)),
        on_written_(std::move(on_written)),
        recorder_(setup.planner, setup.id) {
    catch_snapshot_signal();
    recorder_.describe_new_sites();
  }

  void on_warning(std::string_view text) override {
    if (warnings_.size() < kMostWarnings && !is_own_warning(text)) warnings_.emplace_back(text);
  }
  void on_skipped(const SkippedSites& skipped) override { skipped_.push_back(skipped); }
  void on_turned_off(const TurnedOff& off) override { turned_off_.push_back(off); }
  void on_target_killed(int signal) override { signal_ = signal_name(signal); }

  void on_thread_name(const ThreadName& thread) override {
    if (names_.size() == kMostNames) names_.clear();
    names_[thread.tid] = thread;
  }

  void on_trigger(const Event& event) override {
    const Event& first = first_hit(event);
    earliest_ = std::min(earliest_, first.time);
    ++trigger_count_;
    if (triggers_.size() < kMostMarks)
      triggers_.push_back(
          {{event.time, event.pid, event.tid}, probe_name(first.plan->site), event.duration()});
  }

  [[nodiscard]] std::uint64_t next_due() const override { return next_look_; }

  void on_time(Source& source, std::uint64_t now) override {
    recorder_.describe_new_sites();
    const std::uint64_t turnover = source.history_turnover();
    if (triggers_.empty()) turnover_before_ = turnover;
    const bool is_due =
        !triggers_.empty() &&
        (now >= triggers_.front().origin.time + kSharingTime ||
         turnover - turnover_before_ >= question_.kept_bytes / kShareOfHistoryToSpare);
    if (take_snapshot_request() || is_due)
      take(source, triggers_.empty() ? "request" : "trigger", now);
    next_look_ = triggers_.empty() ? UINT64_MAX : now + kTimeBetweenLooks;
  }

  // A target may hang, or write its core, for longer than a snapshot reaches.
  void finish(Source& source, std::uint64_t end_time) override {
    if (options_.reach) earliest_ = std::min(earliest_, time_of_last_hit(source, end_time));
    take(source, !signal_.empty() ? "death" : triggers_.empty() ? "end" : "trigger", end_time);
  }

  void check_success() const override {
    if (failure_) throw Error(failure_->diagnosis());
  }

 private:
  // Those are of other snapshots.
  static bool is_own_warning(std::string_view text) {
    return text.starts_with("--last") || text.starts_with("--max-snapshots");
  }

  std::uint64_t time_of_last_hit(Source& source, std::uint64_t now) {
    latest_time_ = 0;
    for (std::uint64_t span = kTimeBetweenLooks; latest_time_ == 0; span *= 16) {
      source.read_history(now - std::min(now, span), [](std::uint32_t /*tid*/) {});
      if (span > now - opened_at_) break;
    }
    return latest_time_ != 0 ? latest_time_ : now;
  }

  void take(Source& source, const char* reason, std::uint64_t now) {
    Snapshot snapshot{reason, signal_, now, std::exchange(trigger_count_, 0)};
    const std::uint64_t from = std::min(now, std::exchange(earliest_, UINT64_MAX));
    marks_ = std::exchange(triggers_, {});
    turnover_before_ = source.history_turnover();
    // What a crash leaves is worth a file more.
    if (written_ >= options_.most && signal_.empty()) {
      if (!std::exchange(has_told_of_limit_, true))
        warn(fmt::format("--max-snapshots: the limit of {} is reached, so no more are written",
                         options_.most));
      return;
    }
    const std::uint64_t reach = options_.reach ? options_.reach->count() : UINT64_MAX;
    const std::string path = snapshot_path(path_, written_ + 1);
    try {
      write(source, path, std::max(opened_at_, from - std::min(from, reach)), snapshot);
    } catch (const Error& error) {
      recorder_.close();
      // There may be room for the next.
      if (!failure_) warn(error.what());
      failure_ = error;
      return;
    }
    recorder_.close();
    ++written_;
    note(fmt::format("wrote {} in {}, {}", counted(recorder_.hits(), "hit"), path,
                     describe(snapshot)));
    on_written_(snapshot, path);
  }

  void write(Source& source, const std::string& path, std::uint64_t since, Snapshot& snapshot) {
    Output output(path, kOwnerAlone);
    recorder_.open(output);
    recorder_.describe_new_sites();
    threads_.clear();
    latest_thread_ = 0;
    std::stable_sort(marks_.begin(), marks_.end(), [](const Trigger& a, const Trigger& b) {
      return a.origin.time < b.origin.time;
    });
    bool has_gaps = false;
    HistoryCuts cuts = source.read_history(since, [&](std::uint32_t tid) {
      has_gaps |= tid == 0;
      recorder_.on_break(tid);
    });
    add_marks(UINT64_MAX);

    std::uint64_t start = snapshot.time;
    bool is_cut = false;
    for (const std::uint64_t thread : threads_) {
      const auto tid = static_cast<std::uint32_t>(thread);
      const std::uint64_t complete = std::max({since, cuts[0], cuts[tid]});
      snapshot.threads.push_back({static_cast<std::uint32_t>(thread >> 32), tid, complete});
      start = std::min(start, complete);
      is_cut |= complete > since;
      if (const auto name = names_.find(tid); name != names_.end())
        recorder_.on_thread_name(name->second);
    }
    snapshot.time = std::max(snapshot.time, latest_time_);
    for (const std::string& text : warnings_) recorder_.note_warning(text);
    for (const SkippedSites& each : skipped_) recorder_.note_skipped(each);
    for (const TurnedOff& each : turned_off_) recorder_.note_off(each);
    if (has_gaps) recorder_.note_losses(losses(source));
    recorder_.begin(start, target_, source.engine() == Engine::inprocess);
    recorder_.note_snapshot(snapshot);
    recorder_.finish(snapshot.time);
    if (is_cut && options_.reach && !std::exchange(has_told_of_size_, true)) {
      warn(
          fmt::format("--last: {} MiB do not hold that much time; add a larger size, as in --last "
                      "50ms,512MiB, or use --budget",
                      question_.kept_bytes >> 20));
    }
  }

  void add_marks(std::uint64_t before) {
    for (; !marks_.empty() && marks_.front().origin.time + kSameMoment < before;
         marks_.pop_front()) {
      recorder_.add_trigger(marks_.front().origin, marks_.front().probe, marks_.front().duration);
    }
  }

  // Only inside Source::read_history().
  void on_event(const Event& event) override {
    latest_time_ = std::max(latest_time_, event.time);
    if (!recorder_.is_open()) return;
    add_marks(event.time);
    if (std::exchange(latest_thread_, event.thread()) != event.thread())
      threads_.insert(event.thread());
    recorder_.on_event(event);
  }

  std::string path_;
  SnapshotOptions options_;
  std::string target_;
  SnapshotListener on_written_;
  Recorder recorder_;
  std::uint64_t opened_at_ = monotonic_now();
  std::uint64_t written_ = 0;
  std::optional<Error> failure_;
  bool has_told_of_limit_ = false;
  bool has_told_of_size_ = false;

  // What every snapshot repeats.
  std::vector<std::string> warnings_;
  std::vector<SkippedSites> skipped_;
  std::vector<TurnedOff> turned_off_;
  std::map<std::uint32_t, ThreadName> names_;

  // For the next snapshot.
  std::deque<Trigger> triggers_;
  std::uint64_t trigger_count_ = 0;
  std::uint64_t earliest_ = UINT64_MAX;
  std::uint64_t turnover_before_ = 0;
  std::uint64_t next_look_ = UINT64_MAX;
  std::string signal_;

  // Of the one that is being written.
  std::deque<Trigger> marks_;
  std::set<std::uint64_t> threads_;
  std::uint64_t latest_thread_ = 0;
  std::uint64_t latest_time_ = 0;
};

}  // namespace

std::string snapshot_path(const std::string& path, std::uint64_t number) {
  if (number == 1) return path;
  const std::string ending = std::filesystem::path(path).extension();
  return fmt::format("{}-{}{}", path.substr(0, path.size() - ending.size()), number, ending);
}

std::string describe(const Snapshot& snapshot) {
  std::string text =
      !snapshot.signal.empty()       ? "taken when " + snapshot.signal + " killed the target"
      : snapshot.reason == "trigger" ? "taken at " + counted(snapshot.triggers, "trigger")
      : snapshot.reason == "request" ? "taken at SIGUSR1"
                                     : "taken at the end";
  if (snapshot.threads.empty()) return text;
  const auto [longest, shortest] =
      std::minmax_element(snapshot.threads.begin(), snapshot.threads.end(),
                          [](const auto& a, const auto& b) { return a.since < b.since; });
  const auto reach = [&](const Snapshot::Thread& thread) {
    return duration_text(snapshot.time - std::min(snapshot.time, thread.since));
  };
  text += fmt::format(": {} complete for the last {}", counted(snapshot.threads.size(), "thread"),
                      reach(*shortest));
  if (reach(*longest) == reach(*shortest)) return text;
  return text + fmt::format(" (thread {}) to {} (thread {})", shortest->tid, reach(*longest),
                            longest->tid);
}

std::unique_ptr<Answer> make_snapshots(const AnswerSetup& setup, const Inquiry& inquiry,
                                       std::string target, SnapshotListener on_written) {
  return std::make_unique<Snapshots>(setup, inquiry, std::move(target), std::move(on_written));
}

}  // namespace sdt
