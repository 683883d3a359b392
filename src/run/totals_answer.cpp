#include "run/totals_answer.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/destination.h"
#include "base/messages.h"
#include "report/annotate.h"
#include "report/flame_graph.h"
#include "report/json_lines.h"
#include "run/live_screen.h"

namespace sdt {
namespace {

std::string_view metrics_name(const std::string& path) {
  std::string_view name = base_name(path);
  if (name.ends_with(".prom")) return name.substr(0, name.size() - 5);
  warn(path + ": node_exporter reads only files whose names end in .prom");
  return name;
}

FlameGraph empty_graph(const Question& question) {
  if (!question.measure) return {"Hits by stack", "hits"};
  return {fmt::format("Sum of {} by stack", *question.measure),
          shows_time(question) ? "ns" : *question.measure};
}

class TotalsAnswer final : public Answer {
 public:
  TotalsAnswer(const AnswerSetup& setup, const TotalsOptions& options)
      : Answer(setup), options_(options), running_(setup.planner.sites(), setup.id) {
    if (!options.metrics_path) return;
    metrics_.emplace(question_, metrics_name(*options.metrics_path), options.max_series);
    write_metrics({});
  }

  void begin(std::uint64_t now, Engine /*engine*/) override {
    origin_ = since_ = until_ = now;
    if (options_.interval) next_due_ = now + options_.interval->count();
    const Channel* channel = setup_.channel;
    wants_screen_ =
        options_.is_live && channel->users == 1 && LiveScreen::fits(channel->output.fd());
  }

  [[nodiscard]] std::uint64_t next_due() const override { return next_due_; }

  void on_time(Source& source, std::uint64_t now) override {
    if (wants_screen_ && !screen_) screen_.emplace(setup_.channel->output);
    if (options_.interval && now >= next_due_) {
      // While the reader lags, totals gather for a later report.
      if (is_read_in_time()) report(source, now);
      const std::uint64_t interval = options_.interval->count();
      next_due_ += ((now - next_due_) / interval + 1) * interval;
    }
    if (screen_ && screen_->is_outdated() && is_read_in_time()) draw();
  }

  void stop() override {
    screen_.reset();
    wants_screen_ = false;
  }

  void finish(Source& source, std::uint64_t end_time) override {
    is_final_ = true;
    report(source, end_time);
    if (!flame_) return;
    if (flame_->is_full())
      warn(fmt::format("the flame graph has room for {} frames, and later stacks are cut short",
                       FlameGraph::kMostFrames));
    if (has_negative_sums_) warn("the flame graph leaves out the stacks whose sums are negative");
    flame_->write(*setup_.flame);
  }

  void check_success() const override {
    if (metrics_failure_) throw Error(metrics_failure_->diagnosis());
  }

 private:
  [[nodiscard]] bool has_interval() const override {
    return options_.interval && !options_.is_live;
  }

  void report(Source& source, std::uint64_t until) {
    std::vector<Row> rows = source.take_totals(setup_.id);
    since_ = std::exchange(until_, until);
    const std::vector<Row> instruction_rows = take_instruction_rows(rows);
    matches_ += rows.size() + instruction_rows.size();
    for (const Row& row : rows) {
      if (!row.end_site || !measures_time(question_) || question_.sums) continue;
      probe_cost_.add(setup_.planner.sites()[row.site], row.histogram);
    }
    if (metrics_) add_to_metrics(rows, source);
    if (setup_.flame != nullptr) add_to_flame(rows);
    if (setup_.channel == nullptr) return;
    if (!options_.is_live || question_.reports_open) running_.clear();
    own_losses_.table_full += running_.add(std::move(rows));
    if (screen_) return draw();
    print(summary(options_.ranking));
    if (instruction_rows.empty()) return;
    const bool is_json = setup_.channel->is_json;
    if (!is_json) setup_.channel->output.write("\n");
    write_annotations(setup_.channel->output,
                      is_json ? AnnotationFormat::json : AnnotationFormat::text, setup_.number,
                      setup_.planner, instruction_rows);
  }

  std::vector<Row> take_instruction_rows(std::vector<Row>& rows) const {
    std::vector<Row> taken;
    if (!options_.annotates) return taken;
    const auto is_instruction = [this](const Row& row) {
      return setup_.planner.sites()[row.site].site.kind == SiteKind::instruction;
    };
    std::copy_if(rows.begin(), rows.end(), std::back_inserter(taken), is_instruction);
    // JSON keeps every count record, so that the flag only adds to what a reader finds.
    if (!setup_.channel->is_json) std::erase_if(rows, is_instruction);
    return taken;
  }

  [[nodiscard]] Summary summary(const Ranking& ranking) const {
    Summary summary = running_.summary(ranking);
    if (options_.interval) {
      summary.since = since_;
      summary.until = until_;
    }
    // The last stretch may be too short for a rate to mean anything.
    summary.has_rates = options_.is_live && !question_.reports_open &&
                        (!is_final_ || ranking.by == Statistic::rate);
    setup_.unavailable.check(summary);
    return summary;
  }

  [[nodiscard]] double seconds(std::uint64_t time) const {
    return static_cast<double>(time - origin_) / 1e9;
  }

  void print(const Summary& summary) const {
    Output& output = setup_.channel->output;
    if (setup_.channel->is_json)
      return write_json_summary(output, setup_.number, question_, summary);
    std::string heading =
        setup_.channel->users > 1 ? fmt::format(" question {}", setup_.number) : "";
    // Folded stacks must stay readable to flame graph tools, which add repeated lines up.
    if (options_.is_live ||
        (options_.interval && (!question_.stack || question_.has_histograms()))) {
      heading += fmt::format("{} {:.3f}s to {:.3f}s", heading.empty() ? "" : ",",
                             options_.is_live ? 0 : seconds(since_), seconds(until_));
    }
    if (!heading.empty()) {
      output.write(fmt::format("---{}{}\n", heading, summary.entries.empty() ? ": nothing" : ""));
    }
    (options_.is_live ? write_totals_table : write_text_summary)(output, question_, summary);
  }

  void draw() {
    Ranking ranking = options_.ranking;
    ranking.top = std::min(ranking.top, screen_->table_rows());
    const Summary shown = summary(ranking);
    screen_->draw(fmt::format("{:.0f}s: {} of {} rows, by {}; Ctrl-C ends", seconds(until_),
                              shown.entries.size(), running_.size(),
                              kStatisticNames[static_cast<int>(ranking.by)]),
                  [&](Output& output) { write_totals_table(output, question_, shown); });
  }

  [[nodiscard]] Summary summary_of(const std::vector<Row>& rows) const {
    Tally tally(setup_.planner.sites(), setup_.id);
    tally.add(rows);
    Summary all = tally.summary({});
    setup_.unavailable.check(all);
    return all;
  }

  void add_to_flame(const std::vector<Row>& rows) {
    if (!flame_ || question_.reports_open) flame_ = empty_graph(question_);
    const Summary all = summary_of(rows);
    for (const SummaryEntry& entry : all.entries) {
      const auto weight =
          static_cast<double>(question_.measure ? entry.histogram.sum().rounded() : entry.count);
      has_negative_sums_ |= weight < 0;
      if (weight > 0) flame_->add(frames_of(all, entry), weight);
    }
  }

  void add_to_metrics(const std::vector<Row>& rows, Source& source) {
    const Summary all = summary_of(rows);
    const bool had_room = metrics_->overflowed_hits() == 0;
    metrics_->add(all);
    if (had_room && metrics_->overflowed_hits() > 0) {
      warn("more keys than --max-series allows: the new ones are counted together as (other)");
    }
    try {
      write_metrics(losses(source));
      metrics_failure_.reset();
    } catch (const Error& error) {
      // A disk that is full for a while must not cost the totals of a run of weeks.
      if (!metrics_failure_) warn(error.what());
      metrics_failure_ = error;
    }
  }

  void write_metrics(const Losses& losses) {
    const auto sites = setup_.planner.sites().all();
    for (const SitePlan* plan : sites.subspan(std::exchange(sites_in_metrics_, sites.size()))) {
      const Role counted = question_.reports_open ? Role::start : Role::single;
      if (plan->question == setup_.id && plan->role == counted) {
        metrics_->expect(probe_name(plan->site));
      }
    }
    replace_file(options_.metrics_path.value_or(""), metrics_->text(losses));
  }

  const TotalsOptions& options_;
  Tally running_;  // of the latest interval or, on a live view, of the whole run
  std::uint64_t origin_ = 0;
  std::uint64_t since_ = 0;
  std::uint64_t until_ = 0;
  std::uint64_t next_due_ = UINT64_MAX;
  bool is_final_ = false;
  bool wants_screen_ = false;
  std::optional<LiveScreen> screen_;
  std::optional<FlameGraph> flame_;
  bool has_negative_sums_ = false;
  std::optional<PrometheusMetrics> metrics_;
  std::optional<Error> metrics_failure_;  // of the latest write
  std::size_t sites_in_metrics_ = 0;
};

}  // namespace

std::unique_ptr<Answer> make_totals(const AnswerSetup& setup, const TotalsOptions& options) {
  return std::make_unique<TotalsAnswer>(setup, options);
}

}  // namespace sdt
