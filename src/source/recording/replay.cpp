#include "source/recording/replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/messages.h"
#include "base/text.h"
#include "source/host.h"
#include "source/recording/chunks.h"
#include "source/recording/record_reader.h"
#include "source/recording/recording.h"

namespace sdt::recording {
namespace {

using Item = RecordReader::Item;

// So that Ctrl-C is heeded at once.
constexpr int kItemsPerPoll = 1 << 18;

class Replay final : public Source {
 public:
  explicit Replay(const SourceSetup& setup)
      : recording_(*std::get<RecordingTarget>(setup.target).recording),
        notes_(recording_.notes()),
        planner_(setup.planner),
        sink_(setup.sink),
        host_(planner_, sink_),
        chunks_(recording_.fd(), recording_.path(), ChunkKind::records),
        records_(notes_),
        plans_(records_.site_limit()) {}

  void start() override {
    if (notes_.files.empty() && !notes_.end_time) {
      throw Error({.subject = recording_.path(),
                   .cause = "it is cut or damaged before the names of its probes",
                   .remedy = "copy it again from where it was made, or record again"});
    }
    for (const RecordedFile& file : notes_.files) planner_.plan(file);
    for (const SitePlan* plan : planner_.sites().all()) {
      if (records_.knows(*plan->recorded)) plans_[plan->recorded->number].push_back(plan);
    }
    planner_.confirm(recording_.path());
    retell_doubts();
    for (const ThreadName& thread : notes_.threads) sink_.on_thread_name(thread);
    read_ahead();
    now_ = notes_.run ? notes_.run->start_time : records_.origin().time;
  }

  bool poll(std::chrono::nanoseconds timeout) override {
    const std::uint64_t until = now_ + std::min<std::uint64_t>(timeout.count(), ~now_);
    for (int left = kItemsPerPoll; left > 0 && is_hit_ahead_; --left) {
      if (records_.origin().time >= until) {
        now_ = until;
        return true;
      }
      now_ = std::max(now_, records_.origin().time);
      for (const SitePlan* plan : plans_[site_ahead_]) {
        host_.run(*plan, records_.origin(), records_.values());
      }
      read_ahead();
    }
    if (is_hit_ahead_) return true;
    const std::uint64_t end = std::max(now_, notes_.end_time.value_or(0));
    now_ = std::min(until, end);
    return now_ < end;
  }

  void finish() override {
    host_.finish(now_);
    const std::string& path = recording_.path();
    const std::uint64_t places = chunks_.damaged_places() + senseless_chunks_;
    if (places > 0 || recording_.has_senseless_notes()) {
      warn(
          fmt::format("{} is damaged in {}: the hits there are missing, and are not counted as "
                      "lost; copy it again from where it was made",
                      path, counted(std::max<std::uint64_t>(places, 1), "place")));
    }
    if (is_hit_ahead_ || notes_.end_time) return;
    warn(fmt::format(
        "{} is cut short after {:.3f}s, and was read up to its last whole chunk: it is still being "
        "written, its writer was killed, its disk was full, or it was not copied whole",
        path, static_cast<double>(now_ - (notes_.run ? notes_.run->start_time : now_)) / 1e9));
  }

  std::vector<Row> take_totals(QuestionId question) override {
    return host_.take_totals(question, now_);
  }

  Losses losses(QuestionId question) override {
    Losses losses = recorded_losses_;
    if (!planner_.question(question).has_scopes) {
      losses.unended = losses.unstarted = losses.crossed = losses.tail_calls = 0;
    }
    return losses += host_.losses(question);
  }

  [[nodiscard]] Engine engine() const override {
    return notes_.run && notes_.run->is_in_process ? Engine::inprocess : Engine::kernel;
  }
  [[nodiscard]] std::uint64_t now() const override { return now_; }

 private:
  void retell_doubts() {
    if (notes_.run && !notes_.run->filter.empty()) {
      warn(fmt::format("{} holds only what passed --where '{}'", recording_.path(),
                       notes_.run->filter));
    }
    for (const std::string& text : notes_.warnings) warn("while it was recorded: " + text);
    for (const SkippedSites& skipped : notes_.skipped) planner_.record_skip(skipped);
    for (const TurnedOff& off : notes_.turned_off) planner_.turn_off(off);
  }

  void break_thread(std::uint32_t tid) {
    host_.forget_starts(tid);
    sink_.on_break(tid);
  }

  bool begin_next_chunk() {
    const std::uint64_t damaged = chunks_.damaged_places();
    const auto content = chunks_.next();
    if (chunks_.damaged_places() != damaged) break_thread(0);
    if (content) records_.begin_chunk(*content);
    progress_.show(fmt::format("{:.0f}% of {}", 100 * chunks_.share_read(), recording_.path()));
    return content.has_value();
  }

  // Up to the next hit.
  void read_ahead() {
    for (is_hit_ahead_ = false; !is_hit_ahead_;) {
      const Item item = records_.next();
      if (item.kind == Item::Kind::hit) {
        is_hit_ahead_ = true;
        site_ahead_ = item.subject;
      } else if (item.kind == Item::Kind::thread_break) {
        break_thread(item.subject);
      } else if (item.kind == Item::Kind::loss) {
        if (item.subject < std::size(kLossCounts)) {
          recorded_losses_.*kLossCounts[item.subject] += item.count;
        }
      } else if (item.kind == Item::Kind::damage) {
        ++senseless_chunks_;
        break_thread(0);
      } else if (!begin_next_chunk()) {
        Progress::clear();
        return;
      }
    }
  }

  const Recording& recording_;
  const Notes& notes_;
  Planner& planner_;
  EventSink& sink_;
  Host host_;
  ChunkReader chunks_;
  RecordReader records_;
  std::vector<std::vector<const SitePlan*>> plans_;  // by the site's number, in firing order
  Progress progress_;
  bool is_hit_ahead_ = false;
  std::size_t site_ahead_ = 0;
  std::uint64_t now_ = 0;
  std::uint64_t senseless_chunks_ = 0;
  Losses recorded_losses_;
};

}  // namespace
}  // namespace sdt::recording

namespace sdt {

std::unique_ptr<Source> make_replay(const SourceSetup& setup) {
  return std::make_unique<recording::Replay>(setup);
}

}  // namespace sdt
