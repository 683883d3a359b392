#include "run/answers.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/message_hooks.h"
#include "base/messages.h"
#include "base/text.h"
#include "report/json_lines.h"
#include "run/event_answers.h"
#include "run/output_paths.h"
#include "run/snapshots.h"
#include "run/totals_answer.h"
#include "run/tree_answer.h"
#include "source/recording/recording.h"

namespace sdt {
namespace {

std::string target_text(const Target& target) {
  if (const auto* file = std::get_if<FileTarget>(&target)) return file->path;
  if (const auto* process = std::get_if<ProcessTarget>(&target)) {
    return fmt::format("process {}", raw(process->pid));
  }
  // Its arguments may be secrets that no probe would show.
  if (const auto* command = std::get_if<CommandTarget>(&target)) return command->words.front();
  return std::get<RecordingTarget>(target).recording->path();
}

}  // namespace

std::vector<Question> questions_of(const Request& request) {
  std::vector<Question> questions;
  for (const Inquiry& inquiry : request.inquiries) {
    const std::size_t first = questions.size();
    for (const auto* question : {&inquiry.report, &inquiry.timeline, &inquiry.recording}) {
      if (!*question) continue;
      const bool is_companion = questions.size() > first;
      questions.emplace_back(**question).is_companion = is_companion;
    }
  }
  return questions;
}

Answers::Answers(const Request& request) : request_(request) {
  message_hooks().on_warning = [this](std::string_view text) { warnings_.emplace_back(text); };
  if (std::holds_alternative<RecordingTarget>(request.target)) outlets_.wait_silently();
}

Answers::~Answers() { message_hooks().on_warning = nullptr; }

Channel& Answers::add_channel(Output output) {
  return channels_.emplace_back(Channel{std::move(output)});
}

Channel& Answers::open_printing(const Printing& printing) {
  if (!printing.path && standard_output_ != nullptr) return *standard_output_;
  Channel& channel = add_channel(printing.path ? Output(*printing.path) : Output());
  if (!printing.path) standard_output_ = &channel;
  printed_.push_back(&channel);
  channel.is_json = printing.is_json;
  if (channel.is_json) channel.output.write(json_header());
  // At once, so that it precedes what a command prints, and a failure is known before it runs.
  channel.output.flush();
  return channel;
}

void Answers::open(const Inquiry& inquiry, unsigned number) {
  Channel* printed = inquiry.printing ? &open_printing(*inquiry.printing) : nullptr;
  if (printed != nullptr) ++printed->users;
  Output* flame = inquiry.flame_path ? &flames_.emplace_back(*inquiry.flame_path) : nullptr;
  const auto setup = [&](Channel* channel) {
    return AnswerSetup{*planner_,     QuestionId{static_cast<std::uint8_t>(answers_.size())},
                       number,        outlets_,
                       *unavailable_, printed,
                       channel,       std::holds_alternative<RecordingTarget>(request_.target),
                       flame};
  };
  if (inquiry.report && inquiry.report->is_tree()) {
    answers_.push_back(make_tree(setup(printed), inquiry.tree));
  } else if (inquiry.report) {
    answers_.push_back(inquiry.report->answer == Question::Answer::events
                           ? make_printed_events(setup(printed))
                           : make_totals(setup(printed), inquiry.totals));
  }
  if (inquiry.timeline) {
    answers_.push_back(make_timeline(setup(&add_channel(Output(inquiry.timeline_path)))));
  }
  if (inquiry.recording && inquiry.recording->kept_bytes != 0) {
    const auto tell = [this](const Snapshot& snapshot, const std::string& path) {
      print_json(json_snapshot(snapshot, path));
    };
    answers_.push_back(make_snapshots(setup(nullptr), inquiry, target_text(request_.target), tell));
  } else if (inquiry.recording) {
    Channel& file = add_channel(Output(inquiry.recording_path, kOwnerAlone));
    answers_.push_back(
        make_recording(setup(&file), inquiry.recording_path, target_text(request_.target)));
    file.output.flush();
  }
}

void Answers::open(Planner& planner) {
  planner_ = &planner;
  unavailable_.emplace(planner);
  refuse_clashing_paths(request_, planner);
  for (std::size_t i = 0; i < request_.inquiries.size(); ++i) {
    open(request_.inquiries[i], request_.inquiries.size() > 1 ? i + 1 : 0);
  }
  for (Channel& channel : channels_) channel.spool = &outlets_.take(channel.output);
}

void Answers::begin(const Source& source) {
  const std::uint64_t now = source.now();
  for (const auto& answer : answers_) answer->begin(now, source.engine());
  const auto* replay = std::get_if<RecordingTarget>(&request_.target);
  if (const auto& snapshot =
          replay != nullptr ? replay->recording->notes().snapshot : std::nullopt) {
    note(fmt::format("{} is a snapshot, {}", replay->recording->path(), describe(*snapshot)));
    print_json(json_snapshot(*snapshot, replay->recording->path()));
  }
}

void Answers::on_event(const Event& event) {
  Answer& own = *answers_[raw(event.plan->question)];
  own.take(event);
  if (!own.question().is_trigger) return;
  for (const auto& answer : answers_) answer->on_trigger(event);
}

void Answers::on_target_killed(int signal) {
  for (const auto& answer : answers_) answer->on_target_killed(signal);
}

void Answers::on_thread_name(const ThreadName& thread) {
  for (const auto& answer : answers_) answer->on_thread_name(thread);
}

void Answers::on_break(std::uint32_t tid) {
  for (const auto& answer : answers_) answer->on_break(tid);
}

// One reader that lags must not cost the other questions their events.
bool Answers::has_room() const {
  bool is_stalled = false;
  bool is_wanted = false;
  for (const auto& answer : answers_) {
    const Question& question = answer->question();
    if (question.answer == Question::Answer::events) {
      (answer->is_read_in_time() ? is_wanted : is_stalled) = true;
    } else {
      is_wanted |= question.stack || question.reports_open;
    }
  }
  return is_wanted || !is_stalled;
}

void Answers::on_time(Source& source, std::uint64_t now) {
  pass_on_doubts();
  for (const auto& answer : answers_) answer->on_time(source, now);
}

std::uint64_t Answers::next_due() const {
  std::uint64_t due = UINT64_MAX;
  for (const auto& answer : answers_) due = std::min(due, answer->next_due());
  return due;
}

// While a reader lags, losses gather for a later report.
void Answers::report_urgent_losses(Source& source) {
  for (const auto& answer : answers_) {
    if (answer->is_read_in_time()) answer->report_losses(source, false);
  }
}

void Answers::print_json(const std::string& line) {
  for (Channel* channel : printed_) {
    if (channel->is_json) channel->output.write(line);
  }
}

void Answers::pass_on_doubts() {
  for (const TurnedOff& off : planner_->take_turned_off()) {
    print_json(json_off(off));
    for (const auto& answer : answers_) answer->on_turned_off(off);
  }
  for (const SkippedSites& skipped : planner_->take_skipped()) {
    print_json(json_skip(skipped));
    for (const auto& answer : answers_) answer->on_skipped(skipped);
  }
  for (const std::string& text : std::exchange(warnings_, {})) {
    print_json(json_warning(text));
    for (const auto& answer : answers_) answer->on_warning(text);
  }
}

void Answers::flush() {
  pass_on_doubts();
  for (Channel* channel : printed_) channel->output.flush();
}

void Answers::stop() {
  for (const auto& answer : answers_) answer->stop();
  outlets_.allow_waiting();
}

void Answers::finish(Source& source, std::uint64_t end_time) {
  pass_on_doubts();
  for (const auto& answer : answers_) {
    const bool is_read = answer->has_reader();
    answer->finish(source, end_time);
    if (is_read) answer->report_losses(source, true);
  }
  drain();
  for (const auto& answer : answers_) answer->check_success();
}

bool Answers::drain() {
  flush();
  outlets_.drain();
  // Each throws if a write has failed. A recording tells of that in its own way.
  for (const auto& answer : answers_) {
    Channel* channel = answer->setup().channel;
    if (channel != nullptr && !answer->question().is_recorded()) {
      channel->output.flush();
    }
  }
  return !outlets_.is_incomplete();
}

bool Answers::has_reader() const {
  return std::any_of(answers_.begin(), answers_.end(),
                     [](const auto& answer) { return answer->has_reader(); });
}

std::vector<Answers::Silent> Answers::silent() const {
  std::vector<Silent> silent;
  for (const auto& answer : answers_) {
    if (answer->is_empty() && !answer->question().is_companion && answer->has_reader()) {
      silent.push_back({answer->setup().id, answer->setup().number});
    }
  }
  return silent;
}

}  // namespace sdt
