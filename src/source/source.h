// What a run needs of a way to get hits: from the kernel, from inside a program, or from a file.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "process/command.h"
#include "process/pid.h"
#include "query/event.h"
#include "query/planner.h"
#include "query/question.h"
#include "query/totals.h"
#include "source/kept_records.h"

namespace sdt {

struct FileTarget {
  std::string path;
};
struct ProcessTarget {
  Pid pid{};
};
struct CommandTarget {
  std::vector<std::string> words;  // never empty
  std::optional<User> user;        // --user
};
class Recording;
struct RecordingTarget {
  std::shared_ptr<Recording> recording;
};
using Target = std::variant<FileTarget, ProcessTarget, CommandTarget, RecordingTarget>;

// What a source is made from. All of it outlives the source.
struct SourceSetup {
  const Target& target;
  Planner& planner;
  EventSink& sink;  // gets the matches of Answer::events, inside poll() and finish()
};

// What the hits at the address of a site have cost the target. With no site, those of waypoints.
struct SiteCost {
  std::optional<SiteId> site;
  std::uint64_t hits = 0;
  std::uint64_t nanoseconds = 0;
};

enum class Engine : std::uint8_t { kernel, inprocess };

// Called from one thread, in the order start, poll..., finish. Failures are thrown as Errors.
// The destructor leaves nothing attached, whatever was called before.
class Source {
 public:
  virtual ~Source() = default;

  // Gives the target's modules to Planner::plan() and calls Planner::confirm(), which may throw;
  // only then attaches, and lets a command run. On return no hit will be missed.
  virtual void start() = 0;

  // Delivers what has happened while the sink has room, and attaches to new modules whether or not
  // it has. Returns after one batch of work, at a signal, or after `timeout`; false once the target
  // has ended.
  virtual bool poll(std::chrono::nanoseconds timeout) = 0;

  // Detaches, and only then delivers what is left. A command that still runs goes on untraced.
  virtual void finish() = 0;

  // The rows since the last call or, for Question::reports_open, of now. Callable at any time after
  // start(), also after finish().
  virtual std::vector<Row> take_totals(QuestionId question) = 0;
  virtual Losses losses(QuestionId question) = 0;

  // For the question that has kept_bytes; callable as take_totals() is. Gives the sink its matches
  // from `since` on, and keeps them.
  virtual HistoryCuts read_history(std::uint64_t /*since*/, const BreakListener& /*on_break*/) {
    return {};
  }
  // The bytes that have ever been added to it.
  [[nodiscard]] virtual std::uint64_t history_turnover() const { return 0; }

  // With PlanOptions::has_budget: estimates, since the last call.
  virtual std::vector<SiteCost> take_costs() { return {}; }
  virtual void drop_unneeded_probes() {}

  // Which one has made the hits.
  [[nodiscard]] virtual Engine engine() const = 0;
  // The time of Event::time that the source has reached, by which poll() measures its timeout.
  [[nodiscard]] virtual std::uint64_t now() const { return monotonic_now(); }
  // How often probes have made the target enter the kernel.
  [[nodiscard]] virtual std::uint64_t trap_count() const { return 0; }
  // After start(): the command that it started; null for other targets.
  virtual Command* command() { return nullptr; }
};

}  // namespace sdt
