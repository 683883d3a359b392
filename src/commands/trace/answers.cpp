#include "commands/trace/answers.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/clock.h"
#include "base/destination.h"
#include "base/files.h"
#include "base/message_hooks.h"
#include "base/messages.h"
#include "base/text.h"
#include "report/annotate.h"
#include "report/event_json.h"
#include "report/event_text.h"
#include "report/losses.h"
#include "report/summary.h"

namespace sdt {
namespace {

std::optional<FileId> regular_file_at(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

std::string_view metrics_name(const std::string& path) {
  std::string_view name = base_name(path);
  if (name.ends_with(".prom")) return name.substr(0, name.size() - 5);
  warn(path + ": node_exporter reads only files whose names end in .prom");
  return name;
}

}  // namespace

Answers::Answers(const TraceOptions& options, const Request& request)
    : options_(options), request_(request) {
  if (!options.json) return;
  message_hooks().on_warning = [this](std::string_view text) {
    append_json_warning(json_warnings_, text);
  };
}

Answers::~Answers() { message_hooks().on_warning = nullptr; }

void Answers::refuse_overwriting_inputs() const {
  std::vector<std::string> taken = options_.signatures;
  for (const ModulePlan* plan : planner_->modules()) {
    taken.push_back(fd_path(plan->module.file->fd()));
  }
  for (const auto& path : {options_.output, options_.timeline, options_.prometheus}) {
    if (!path) continue;
    const auto file = regular_file_at(*path);
    for (const std::string& other : taken) {
      if (other != *path && (!file || file != regular_file_at(other))) continue;
      throw UsageError({.subject = *path,
                        .cause = "this run already reads or writes that file",
                        .remedy = "name another for the output"});
    }
    taken.push_back(*path);
  }
  // Replacing the file would cut off whoever has it open.
  const auto metrics = options_.prometheus ? regular_file_at(*options_.prometheus) : std::nullopt;
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (!metrics || metrics != file_id_at(fd_path(fd))) continue;
    throw UsageError({.subject = "--prometheus",
                      .cause = "that file is this run's standard output or error",
                      .remedy = "name a file of its own, which is replaced at each interval"});
  }
}

void Answers::open(Planner& planner) {
  planner_ = &planner;
  unavailable_.emplace(planner);
  refuse_overwriting_inputs();
  const Question& question = request_.question;
  if (options_.prometheus) {
    metrics_.emplace(question, metrics_name(*options_.prometheus),
                     options_.max_series.value_or(kDefaultMaxSeries));
    write_metrics({});
  }
  if (options_.timeline)
    outlets_.take(timeline_.emplace(*options_.timeline, question, planner).output());
  if (options_.timeline && request_.wants_totals) aggregator_.emplace(question);
  if (!request_.prints) return;
  const bool is_file = options_.output && options_.output != "-";
  Output& output = is_file ? output_.emplace(*options_.output) : output_.emplace();
  if (options_.json) output.write(kTraceJsonHeader);
  // At once, so that it precedes what a command prints, and a failure is known before it runs.
  output.flush();
  outlets_.take(output);
  if (request_.wants_totals) return;
  if (options_.json) {
    stream_ = std::make_unique<JsonEvents>(output);
  } else {
    stream_ = std::make_unique<TextEvents>(output, planner, monotonic_now());
  }
}

void Answers::begin(bool filters_in_kernel) {
  circumstances_.filters_in_kernel = filters_in_kernel;
  origin_ = last_totals_ = monotonic_now();
}

void Answers::on_event(const Event& event) {
  if (outlets_.is_full()) {
    ++dropped_;
    return;
  }
  if (stream_) stream_->on_event(event);
  unavailable_->check(event);
  if (timeline_) timeline_->on_event(event);
  if (aggregator_) aggregator_->add(event);
  ++matches_;
}

void Answers::report_totals(std::vector<Row> rows, const Losses& losses, std::uint64_t until) {
  if (!request_.wants_totals) return;
  if (aggregator_) rows = aggregator_->take();
  std::vector<Row> instruction_rows;
  if (options_.annotate) {
    const auto is_instruction = [&](const Row& row) {
      return planner_->site(row.site).site.kind == SiteKind::instruction;
    };
    std::copy_if(rows.begin(), rows.end(), std::back_inserter(instruction_rows), is_instruction);
    // JSON keeps every count record, so that the flag only adds to what a reader finds.
    if (!options_.json) matches_ += std::erase_if(rows, is_instruction);
  }
  Summary summary = summarize(std::move(rows), *planner_);
  matches_ += summary.entries.size();
  if (request_.interval) {
    summary.until = until;
    summary.since = std::exchange(last_totals_, summary.until);
  }
  unavailable_->check(summary);
  print_totals(summary);
  print_annotations(instruction_rows);
  if (!metrics_) return;
  const bool had_room = metrics_->overflowed_hits() == 0;
  metrics_->add(summary);
  if (had_room && metrics_->overflowed_hits() > 0) {
    warn("more keys than --max-series allows: the new ones are counted together as (other)");
  }
  try {
    write_metrics(losses);
    metrics_failure_.reset();
  } catch (const Error& error) {
    // A disk that is full for a while must not cost the totals of a run of weeks.
    if (!metrics_failure_) warn(error.what());
    metrics_failure_ = error;
  }
}

void Answers::print_totals(const Summary& summary) {
  if (!output_) return;
  const Question& question = request_.question;
  if (options_.json) return write_json_summary(*output_, question, summary);
  // Folded stacks must stay readable to flame graph tools, which add repeated lines up.
  const bool has_heading = request_.interval && (!question.stack || question.measure);
  if (has_heading) {
    const auto seconds = [&](std::uint64_t time) { return (time - origin_) / 1e9; };
    output_->write(fmt::format("--- {:.3f}s to {:.3f}s{}\n", seconds(summary.since),
                               seconds(summary.until), summary.entries.empty() ? ": nothing" : ""));
  }
  write_text_summary(*output_, question, summary);
}

void Answers::print_annotations(const std::vector<Row>& rows) {
  if (!output_ || rows.empty()) return;
  if (!options_.json) output_->write("\n");
  write_annotations(*output_, options_.json ? AnnotationFormat::json : AnnotationFormat::text,
                    *planner_, rows);
}

void Answers::write_metrics(const Losses& losses) {
  if (!metrics_ || !options_.prometheus) return;
  for (; sites_in_metrics_ < planner_->site_count(); ++sites_in_metrics_) {
    metrics_->expect(probe_name(planner_->site(SiteId{sites_in_metrics_}).site));
  }
  replace_file(*options_.prometheus, metrics_->text(losses));
}

void Answers::report_losses(const Losses& losses, bool is_final) {
  for (const LossKind& kind : kLossKinds) {
    const std::uint64_t total = losses.*kind.count;
    if (total <= reported_.*kind.count || !(is_final || kind.is_urgent)) continue;
    const std::uint64_t count = total - std::exchange(reported_.*kind.count, total);
    if (options_.json && output_) append_json_loss(output_->buffer(), kind.reason, count);
    flush();
    circumstances_.pairs_by_nesting =
        planner_->site_count() > 0 && planner_->site(SiteId{}).binding->pairing == Pairing::nested;
    const std::string advice = advice_for(kind, request_, circumstances_);
    warn_beside_data(fmt::format("{} {}{}{}", counted(count, kind.noun), kind.explanation,
                                 advice.empty() ? "" : "; ", advice));
    if (kind.count == &Losses::events) circumstances_.reader_lagged = false;
  }
}

void Answers::flush() {
  const std::vector<SkippedSites> skips = planner_->take_skipped();
  if (!output_) return;
  if (options_.json) {
    for (const SkippedSites& skipped : skips) append_json_skip(output_->buffer(), skipped);
    output_->write(std::exchange(json_warnings_, {}));
  }
  output_->flush();
}

bool Answers::drain() {
  flush();
  outlets_.drain();
  flush();  // throws if a write has failed
  if (timeline_) timeline_->output().flush();
  return !outlets_.is_incomplete();
}

void Answers::finish() {
  if (timeline_) timeline_->finish();
  drain();
  if (metrics_failure_) throw Error(metrics_failure_->diagnosis());
}

Losses Answers::own_losses() const {
  Losses losses = aggregator_ ? aggregator_->losses() : Losses{};
  losses.events += dropped_;
  return losses;
}

bool Answers::is_read_in_time() const {
  const bool has_room = outlets_.has_room();
  circumstances_.reader_lagged |= !has_room;
  return has_room;
}

// A pipe's end shows without a write, and totals may write nothing for hours.
bool Answers::has_reader() const {
  if (!output_) return true;
  pollfd pipe{.fd = output_->fd()};
  return !output_->is_closed() && !(::poll(&pipe, 1, 0) == 1 && (pipe.revents & POLLERR) != 0);
}

}  // namespace sdt
