// Hands what an engine finds to each output that was asked for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/output.h"
#include "commands/trace/advice.h"
#include "commands/trace/outlets.h"
#include "commands/trace/request.h"
#include "query/aggregator.h"
#include "report/doubts.h"
#include "report/prometheus.h"
#include "report/timeline.h"

namespace sdt {

class Answers : public EventSink {
 public:
  Answers(const TraceOptions& options, const Request& request);
  Answers(const Answers&) = delete;
  Answers& operator=(const Answers&) = delete;
  ~Answers() override;

  // Creates the files. It waits until the question is known to be sound, so that a mistake in it
  // costs no earlier result.
  void open(Planner& planner);
  // The probes are attached: the first interval begins.
  void begin(bool filters_in_kernel);

  void on_event(const Event& event) override;
  [[nodiscard]] bool has_room() const override {
    return !(stream_ || timeline_) || is_read_in_time();
  }
  // The rows since the last call, up to the time `until`; `losses` are the whole run's.
  void report_totals(std::vector<Row> rows, const Losses& losses, std::uint64_t until);
  // Tells of what is new since the last call. Until `is_final`, only of what is urgent.
  void report_losses(const Losses& losses, bool is_final);
  void flush();
  // Until this call, nothing waits for a reader.
  void allow_waiting() { outlets_.allow_waiting(); }
  // Waits until all is written. False if the rest had to be dropped.
  bool drain();
  void finish();

  [[nodiscard]] bool has_reader() const;
  [[nodiscard]] bool is_read_in_time() const;
  [[nodiscard]] bool is_empty() const { return matches_ == 0; }
  // What it could not take, to be added to the engine's losses.
  [[nodiscard]] Losses own_losses() const;

 private:
  void refuse_overwriting_inputs() const;
  void print_totals(const Summary& summary);
  void print_annotations(const std::vector<Row>& rows);
  void write_metrics(const Losses& losses);

  const TraceOptions& options_;
  const Request& request_;
  Planner* planner_ = nullptr;
  std::optional<Output> output_;
  std::unique_ptr<EventSink> stream_;
  std::optional<Timeline> timeline_;
  Outlets outlets_;                       // ends first, since it writes to the files above
  std::optional<Aggregator> aggregator_;  // for totals beside a timeline
  std::optional<PrometheusMetrics> metrics_;
  std::optional<Error> metrics_failure_;  // of the latest write
  std::uint32_t sites_in_metrics_ = 0;
  std::string json_warnings_;  // they can come at any time, also in the middle of a line
  std::optional<UnavailableValues> unavailable_;
  mutable Circumstances circumstances_;
  Losses reported_;
  std::uint64_t dropped_ = 0;
  std::uint64_t matches_ = 0;
  std::uint64_t origin_ = 0;
  std::uint64_t last_totals_ = 0;
};

}  // namespace sdt
