#include "commands/trace/request.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "catalog/selector.h"
#include "commands/trace/declarations.h"

namespace sdt {
namespace {

constexpr std::chrono::seconds kDefaultMetricsInterval{15};

UsageError wrong_flag(std::string flag, std::string cause, std::string remedy) {
  return UsageError(
      {.subject = std::move(flag), .cause = std::move(cause), .remedy = std::move(remedy)});
}

Target choose_target(const TraceOptions& options) {
  const std::size_t count =
      options.files.size() + (options.pid ? 1 : 0) + (options.command ? 1 : 0);
  if (count != 1) {
    throw wrong_flag("", count == 0 ? "no target" : "more than one target",
                     "name one FILE, one -p PID, or a command after --");
  }
  if (options.user && !options.command) {
    throw wrong_flag("--user", "it applies only to a command", "drop it, or name one after --");
  }
  if (options.pid) return ProcessTarget{to_pid(*options.pid)};
  if (!options.command) return FileTarget{options.files.front()};
  if (options.command->empty()) throw wrong_flag("--", "no command follows", "name one to run");
  return CommandTarget{*options.command,
                       options.user ? std::optional(find_user(*options.user)) : std::nullopt};
}

EngineChoice choose_engine(const std::string& name) {
  if (name == "auto") return EngineChoice::automatic;
  if (name == "kernel") return EngineChoice::kernel;
  if (name == "inprocess") return EngineChoice::inprocess;
  throw wrong_flag("--engine", fmt::format("'{}' is not an engine", name),
                   "use auto, kernel or inprocess");
}

std::chrono::nanoseconds parse_seconds(const std::string& flag, const std::string& text) {
  constexpr std::pair<std::string_view, double> kSeconds[] = {{"", 1},   {"ms", 1e-3}, {"s", 1},
                                                              {"m", 60}, {"min", 60},  {"h", 3600}};
  double number = 0;
  const char* const unit = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  for (const auto& [name, factor] : kSeconds) {
    const double seconds = number * factor;
    if (name != unit || !(seconds >= 1e-3 && seconds <= 1e9)) continue;
    return std::chrono::nanoseconds(static_cast<std::int64_t>(seconds * 1e9));
  }
  throw wrong_flag(flag, fmt::format("'{}' is not a length of time", text),
                   "give seconds, at least 0.001, or a unit: 500ms, 2min, 1h");
}

// A bare name is another probe of the same provider or function.
std::vector<Description> parse_ends(const TraceOptions& options,
                                    const std::vector<Description>& starts) {
  std::vector<Description> ends;
  for (const std::string& text : options.latency) {
    if (starts.empty()) {
      throw wrong_flag("--latency", "there is no probe to start from", "select one with -e");
    }
    if (text.substr(0, text.find('(')).find(':') != std::string::npos || trim(text).empty()) {
      ends.push_back(parse_description(text));
      continue;
    }
    for (const Description& start : starts) {
      Description end = parse_description(
          start.is_marker ? fmt::format("{}:{}", start.provider, text)
                          : fmt::format("{}:{}:{}", start.module, start.function, text));
      end.module = start.module;
      ends.push_back(std::move(end));
    }
  }
  return ends;
}

Selection make_selection(const TraceOptions& options) {
  if (options.wait && !options.files.empty()) {
    throw wrong_flag("--wait", "a file gains no probes by waiting", "use it with -p or a command");
  }
  if (options.max_probes == 0U) throw wrong_flag("--max-probes", "0 allows nothing", "raise it");
  Selection selection{.probes = parse_descriptions(options.probes),
                      .max_probes = options.max_probes.value_or(kDefaultMaxProbes),
                      .wait = options.wait,
                      .could_wait = !options.wait && options.files.empty()};
  selection.ends = parse_ends(options, selection.probes);
  selection.declare = make_declarer(options.signatures);
  return selection;
}

std::vector<std::string> parse_keys(const std::vector<std::string>& lists) {
  std::vector<std::string> keys;
  for (const std::string& list : lists) {
    const std::string terminated = list + ",";
    auto fields = split(terminated, ',');
    fields.pop_back();
    for (const std::string_view field : fields) {
      const std::string key(trim(field));
      if (key.empty()) throw wrong_flag("--by", "a name is missing", "write names like --by a,b");
      // Totals are always by probe.
      if (key != "probe" && std::count(keys.begin(), keys.end(), key) == 0) keys.push_back(key);
    }
  }
  if (keys.size() > kMaxKeys) {
    throw wrong_flag("--by", fmt::format("more than {} keys", kMaxKeys), "leave some out");
  }
  return keys;
}

bool tests_duration(const Filter& filter) {
  return std::any_of(filter.comparisons.begin(), filter.comparisons.end(),
                     [](const Comparison& each) { return each.name == "duration"; });
}

// A latency is a histogram unless its filter looks for single pairs.
bool asks_for_totals(const TraceOptions& options, const Question& question) {
  const bool is_explicit = options.count || options.hist || !options.by.empty() ||
                           options.prometheus || options.interval;
  if (is_explicit && options.events) {
    throw wrong_flag("--events", "the other flags ask for totals",
                     "drop --count, --by, --hist, --interval and --prometheus");
  }
  return is_explicit || (question.pairs && !options.events && !tests_duration(question.filter));
}

void fill_question(const TraceOptions& options, Request& request) {
  Question& question = request.question;
  if (options.where) question.filter = parse_filter(*options.where);
  question.keys = parse_keys(options.by);
  question.pairs = !options.latency.empty();
  question.stack = options.stack;
  const std::uint64_t string_size = options.string_size.value_or(kDefaultStringSize);
  if (string_size == 0 || string_size > kMaxStringSize) {
    throw wrong_flag("--string-size", fmt::format("{} is out of range", string_size),
                     fmt::format("give 1 to {} bytes", kMaxStringSize));
  }
  question.string_size = string_size;
  request.wants_totals = asks_for_totals(options, question);
  if (!request.wants_totals) return;
  if (options.hist) question.measure = trim(*options.hist);
  if (question.pairs && !options.hist && !options.count) question.measure = "duration";
  if (options.timeline) return;
  question.answer = question.measure ? Question::Answer::histogram : Question::Answer::count;
}

void check_output_flags(const TraceOptions& options) {
  if (options.prometheus == "-" || options.timeline == "-") {
    throw wrong_flag(options.timeline == "-" ? "--timeline" : "--prometheus",
                     "it does not write to standard output", "name a file");
  }
  if (options.prometheus && options.stack) {
    throw wrong_flag("--prometheus", "stacks make too many labels", "drop --stack");
  }
  if (options.max_series && !options.prometheus) {
    throw wrong_flag("--max-series", "it bounds only metrics", "add --prometheus FILE");
  }
}

void check_annotate_flags(const TraceOptions& options, const Selection& selection) {
  if (!options.annotate) return;
  if (!options.count) throw wrong_flag("--annotate", "it shows counts", "add --count");
  if (options.hist || options.stack || !options.by.empty() || !options.latency.empty() ||
      options.prometheus) {
    throw wrong_flag("--annotate", "it shows one count for each instruction",
                     "drop --by, --hist, --latency, --stack and --prometheus");
  }
  if (std::none_of(selection.probes.begin(), selection.probes.end(),
                   [](const Description& each) { return each.all_instructions || each.offset; })) {
    throw wrong_flag("--annotate", "no instructions are selected",
                     "select all of a function's with a blank last field, as in -e libc:malloc:");
  }
}

}  // namespace

Request make_request(const TraceOptions& options) {
  Request request{.target = choose_target(options),
                  .engine = choose_engine(options.engine.value_or("auto"))};
  check_output_flags(options);
  fill_question(options, request);
  const bool has_other_output = options.prometheus || (options.timeline && !request.wants_totals);
  request.prints = options.json || options.output || options.events || !has_other_output;
  if (options.prometheus) request.interval = kDefaultMetricsInterval;
  if (options.interval) request.interval = parse_seconds("--interval", *options.interval);
  if (options.duration) request.duration = parse_seconds("--duration", *options.duration);
  request.selection = make_selection(options);
  check_annotate_flags(options, request.selection);
  return request;
}

}  // namespace sdt
