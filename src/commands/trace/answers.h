// Hands what an engine finds to each output that was asked for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/output.h"
#include "commands/trace/request.h"
#include "report/prometheus.h"
#include "report/timeline.h"
#include "trace/aggregator.h"

namespace sdt {

class Answers : public EventSink {
 public:
  Answers(const TraceOptions& options, const Request& request)
      : options_(options), request_(request) {}

  // Creates the files. It waits until the question is known to be sound, so that a mistake in it
  // costs no earlier result.
  void open(const Planner& planner);

  void on_event(const Event& event) override;
  // The rows since the last call; `losses` are the whole run's.
  void report_totals(std::vector<Row> rows, const Losses& losses);
  // Tells of what is new since the last call. Until `is_final`, only of what is urgent.
  void report_losses(const Losses& losses, bool is_final);
  void flush();
  void finish();

  [[nodiscard]] bool has_reader() const;
  [[nodiscard]] bool is_empty() const { return matches_ == 0; }
  // What its own aggregator could not take, to be added to the engine's losses.
  [[nodiscard]] Losses own_losses() const { return aggregator_ ? aggregator_->losses() : Losses{}; }

 private:
  void refuse_overwriting_inputs() const;
  void print_totals(const Summary& summary);
  void print_annotations(const std::vector<Row>& rows);
  void write_metrics(const Losses& losses);

  const TraceOptions& options_;
  const Request& request_;
  const Planner* planner_ = nullptr;
  std::optional<Output> output_;
  std::unique_ptr<EventSink> stream_;
  std::optional<Timeline> timeline_;
  std::optional<Aggregator> aggregator_;  // for totals beside a timeline
  std::optional<PrometheusMetrics> metrics_;
  std::optional<Error> metrics_failure_;  // of the latest write
  std::uint32_t sites_in_metrics_ = 0;
  Losses reported_;
  std::uint64_t matches_ = 0;
  std::uint64_t origin_ = 0;
  std::uint64_t last_totals_ = 0;
};

}  // namespace sdt
