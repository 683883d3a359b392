#include "commands/trace/inquiry.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "catalog/selector.h"
#include "commands/trace/flag_values.h"
#include "query/pairings.h"
#include "query/selection.h"
#include "query/terms.h"

namespace sdt {
namespace {

constexpr std::chrono::seconds kDefaultMetricsInterval{15};
constexpr std::chrono::seconds kDefaultLiveInterval{1};

// A bare name is another probe of the same provider or function.
std::vector<Description> parse_related(const std::string& flag,
                                       const std::vector<std::string>& texts,
                                       const std::vector<Description>& others) {
  std::vector<Description> related;
  for (const std::string& text : texts) {
    if (text.substr(0, text.find('(')).find(':') != std::string::npos || trim(text).empty()) {
      related.push_back(parse_description(text));
      continue;
    }
    if (others.empty()) {
      throw wrong_flag(flag, fmt::format("'{}' has no provider", text), "write PROVIDER:NAME");
    }
    for (const Description& other : others) {
      Description each = parse_description(
          other.is_marker ? fmt::format("{}:{}", other.provider, text)
                          : fmt::format("{}:{}:{}", other.module, other.function, text));
      each.module = other.module;
      related.push_back(std::move(each));
    }
  }
  return related;
}

void parse_during(const QuestionFlags& flags, Question& question) {
  if (flags.during.empty() && !flags.until.empty()) {
    throw wrong_flag("--until", "there is nothing for it to end", "name that with --during START");
  }
  question.during = parse_related("--during", flags.during, question.probes);
  question.until = parse_related("--until", flags.until, question.during);
  if (!flags.until.empty()) return;
  for (Description& start : question.during) {
    if (start.entry) start.returns = false;
    for (Description& end : natural_ends(start)) question.until.push_back(std::move(end));
  }
}

std::vector<Column> parse_keys(const std::vector<std::string>& lists) {
  std::vector<Column> keys = parse_columns("--by", lists);
  // Totals are always by probe.
  std::erase_if(keys, [](const Column& key) { return key.name == "probe"; });
  if (keys.size() > kMaxKeys) {
    throw wrong_flag("--by", fmt::format("more than {} keys", kMaxKeys), "leave some out");
  }
  return keys;
}

// An empty list asks for no values.
std::vector<Column> parse_shown(std::vector<std::string> lists) {
  std::erase_if(lists, [](const std::string& list) { return trim(list).empty(); });
  std::vector<Column> shown = parse_columns("--show", lists);
  if (shown.size() > kMaxShown) {
    throw wrong_flag("--show", fmt::format("more than {} values", kMaxShown), "leave some out");
  }
  return shown;
}

MatchNames parse_match(const std::string& text, const Question& question) {
  if (!question.pairs) {
    throw wrong_flag("--match", "there is no end to match", "name one with --latency END");
  }
  const std::vector<std::string_view> sides = split(text, '=');
  const auto is_name = [](std::string_view side) {
    return !trim(side).empty() && split_list(side).size() == 1;
  };
  if (sides.empty() || sides.size() > 2 || !std::all_of(sides.begin(), sides.end(), is_name)) {
    throw wrong_flag("--match",
                     fmt::format("'{}' is not one name, or two with = between them", text),
                     "write --match id, or --match retval=arg1 with the start's on the left");
  }
  return {std::string(trim(sides.front())), std::string(trim(sides.back()))};
}

// Of each match, with its keys for a timeline to name it by.
Question question_for_events(const QuestionFlags& flags) {
  Question question{.probes = parse_descriptions(flags.probes),
                    .keys = parse_keys(flags.by),
                    .pairs = !flags.latency.empty(),
                    .reports_open = flags.open,
                    .stack = flags.stack,
                    .takes_inlined = flags.inlined};
  if (question.pairs && question.probes.empty()) {
    throw wrong_flag("--latency", "there is no probe to start from", "select one with -e");
  }
  question.ends = parse_related("--latency", flags.latency, question.probes);
  parse_during(flags, question);
  if (flags.match) question.match = parse_match(*flags.match, question);
  if (flags.where) question.filter = parse_filter(*flags.where);
  if (!flags.show.empty()) question.shown = parse_shown(flags.show);
  return question;
}

bool tests_duration(const Filter& filter) {
  return std::any_of(filter.comparisons.begin(), filter.comparisons.end(),
                     [](const Comparison& each) { return mentions(each.name, "duration"); });
}

// A latency is a histogram unless its filter or --show looks for single pairs.
bool asks_for_totals(const QuestionFlags& flags, const Question& question) {
  const bool is_explicit = flags.count || flags.hist || flags.sum || !flags.by.empty() ||
                           flags.prometheus || flags.interval || flags.sort || flags.top ||
                           flags.live;
  if (is_explicit && flags.events) {
    throw wrong_flag("--events", "the other flags ask for totals",
                     "drop --count, --by, --hist, --sum, --sort, --top, --live, --interval and "
                     "--prometheus");
  }
  if (is_explicit && question.shown && !flags.timeline && !flags.record) {
    throw wrong_flag("--show",
                     "it chooses the values of events, and the other flags ask for totals",
                     "split totals by a value with --by");
  }
  const bool shows_pairs = flags.events || flags.trigger || tests_duration(question.filter) ||
                           (question.shown && !flags.timeline && !flags.record);
  return is_explicit || flags.flame || ((question.pairs || flags.open) && !shows_pairs);
}

Question for_totals(Question question, const QuestionFlags& flags) {
  if (flags.hist && flags.sum) {
    throw wrong_flag("--sum", "it does not go with --hist",
                     "drop it, since a histogram has its own sum, or ask for it after --and");
  }
  question.answer = Question::Answer::totals;
  question.shown.reset();
  question.sums = flags.sum.has_value();
  if (const auto& measure = flags.sum ? flags.sum : flags.hist) {
    question.measure = trim(*measure);
    if (question.measure->empty()) {
      throw wrong_flag(flags.sum ? "--sum" : "--hist", "a name is missing", "name an argument");
    }
  } else if ((question.pairs || flags.open) && !flags.count) {
    question.measure = "duration";
  }
  return question;
}

void append(std::vector<Description>& to, const std::vector<Description>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

// Without a filter to choose among them, pairs are left for the reader to make. It also gets the
// hits that lend `asked` its values.
Question for_recording(Question question, const Question& asked) {
  question.purpose = Question::Purpose::recording;
  question.keys.clear();
  append(question.also_recorded, question.during);
  append(question.also_recorded, question.until);
  if (!question.shown && Terms(asked).borrows_from(Term::Lender::entry)) {
    append(question.also_recorded, entries_of(question.probes));
    if (!pairs_calls(question)) append(question.also_recorded, entries_of(question.ends));
  }
  // Which starts stay open is known only at the end.
  if (std::exchange(question.reports_open, false)) question.filter = {};
  const bool keeps_pairs = !question.filter.branches.empty();
  if (question.shown) {
    std::erase_if(*question.shown, [&](const Column& each) {
      return (each.name == "duration" && !keeps_pairs) ||
             (!question.during.empty() && mentions(each.name, "during"));
    });
  }
  if (keeps_pairs) return question;
  question.pairs = false;
  question.match.reset();
  append(question.during.empty() ? question.probes : question.also_recorded,
         std::exchange(question.ends, {}));
  return question;
}

Statistic parse_statistic(const QuestionFlags& flags, const Question& question) {
  const std::string name = flags.sort == "p99.9" ? "p999" : flags.sort.value_or("count");
  const auto* found = std::find(std::begin(kStatisticNames), std::end(kStatisticNames), name);
  if (found == std::end(kStatisticNames)) {
    throw wrong_flag(
        "--sort", fmt::format("'{}' is not a column", name),
        "use count, sum, mean, min, max, p50, p90, p99 or p999; with --live, also rate");
  }
  const auto statistic = static_cast<Statistic>(found - std::begin(kStatisticNames));
  const auto lacking = [&name](const char* remedy) {
    return wrong_flag("--sort", fmt::format("these rows have no {}", name), remedy);
  };
  if (statistic == Statistic::rate && !flags.live) throw lacking("add --live");
  if (statistic >= Statistic::p50 && !question.has_histograms()) {
    throw lacking(question.pairs ? "drop --count and --sum" : "use --hist VALUE or --latency END");
  }
  if (statistic >= Statistic::sum && !question.measure) {
    throw lacking(question.pairs ? "drop --count, or add --sum duration"
                                 : "add --sum VALUE, --hist VALUE or --latency END");
  }
  return statistic;
}

TotalsOptions totals_options(const QuestionFlags& flags, const Question& question) {
  if (flags.top == 0U) throw wrong_flag("--top", "0 leaves no row", "give 1 or more");
  TotalsOptions options{.ranking = {parse_statistic(flags, question), flags.top.value_or(SIZE_MAX)},
                        .is_live = flags.live,
                        .annotates = flags.annotate,
                        .metrics_path = flags.prometheus,
                        .max_series = flags.max_series.value_or(kDefaultMaxSeries)};
  if (flags.prometheus) options.interval = kDefaultMetricsInterval;
  if (flags.live) options.interval = kDefaultLiveInterval;
  if (flags.interval) options.interval = parse_seconds("--interval", *flags.interval);
  return options;
}

void check_output_flags(const QuestionFlags& flags) {
  for (const auto& [flag, path] : {std::pair("--timeline", &flags.timeline),
                                   {"--prometheus", &flags.prometheus},
                                   {"--flame", &flags.flame},
                                   {"--record", &flags.record}}) {
    if (*path == "-") throw wrong_flag(flag, "it does not write to standard output", "name a file");
  }
  if (flags.prometheus && flags.stack) {
    throw wrong_flag("--prometheus", "stacks make too many labels", "drop --stack");
  }
  if (flags.flame && !flags.stack && !flags.tree)
    throw wrong_flag("--flame", "there are no paths to draw", "add --stack or --tree");
  if (flags.flame && flags.events) throw wrong_flag("--flame", "it draws totals", "drop --events");
  if (flags.max_series && !flags.prometheus) {
    throw wrong_flag("--max-series", "it bounds only metrics", "add --prometheus FILE");
  }
  if (flags.live && flags.json) {
    throw wrong_flag("--live", "it draws tables, not JSON", "use --interval 1 with --json");
  }
}

void check_annotate_flags(const QuestionFlags& flags, const Question& question) {
  if (!flags.annotate) return;
  if (!flags.count) throw wrong_flag("--annotate", "it shows counts", "add --count");
  if (flags.hist || flags.sum || flags.stack || !flags.by.empty() || !flags.latency.empty() ||
      flags.prometheus || flags.live || flags.sort || flags.top) {
    throw wrong_flag("--annotate", "it shows one count for each instruction",
                     "drop --by, --hist, --sum, --latency, --stack, --sort, --top, --live and "
                     "--prometheus");
  }
  if (std::none_of(question.probes.begin(), question.probes.end(),
                   [](const Description& each) { return each.all_instructions || each.offset; })) {
    throw wrong_flag("--annotate", "no instructions are selected",
                     "select all of a function's with a blank last field, as in -e libc:malloc:");
  }
}

void check_tree_flags(const QuestionFlags& flags) {
  if (flags.where) {
    throw wrong_flag("--where", "a tree needs both ends of every call",
                     "narrow it with -e or --during, or ask for the slow calls after --and");
  }
  for (const auto& [flag, is_given] : {std::pair("--count", flags.count),
                                       {"--by", !flags.by.empty()},
                                       {"--hist", flags.hist.has_value()},
                                       {"--sum", flags.sum.has_value()},
                                       {"--latency", !flags.latency.empty()},
                                       {"--open", flags.open},
                                       {"--stack", flags.stack},
                                       {"--sort", flags.sort.has_value()},
                                       {"--live", flags.live},
                                       {"--interval", flags.interval.has_value()},
                                       {"--annotate", flags.annotate},
                                       {"--prometheus", flags.prometheus.has_value()}}) {
    if (is_given) throw wrong_flag(flag, "it does not go with --tree", "ask for it after --and");
  }
  if (!flags.show.empty() && !flags.events && !flags.record && !flags.timeline)
    throw wrong_flag("--show", "a tree's totals have no values", "add --events");
  if (flags.top && (flags.events || *flags.top == 0))
    throw wrong_flag("--top", "it limits the callees in a tree's totals",
                     "give 1 or more, without --events");
}

Inquiry make_tree_inquiry(const QuestionFlags& flags) {
  check_tree_flags(flags);
  Question calls = question_for_events(flags);
  for (Description& each : calls.probes) each.entry = each.returns = each.entry || each.returns;
  Inquiry inquiry{
      .report = calls,
      .printing = Printing{flags.output != "-" ? flags.output : std::nullopt, flags.json},
      .tree = {flags.events, flags.top.value_or(SIZE_MAX)},
      .flame_path = flags.flame,
      .timeline_path = flags.timeline.value_or(""),
      .recording_path = flags.record.value_or("")};
  if (flags.flame && !flags.json && !flags.output) inquiry.printing.reset();
  inquiry.report->purpose = Question::Purpose::tree;
  if (!flags.events) inquiry.report->shown.emplace();
  if (flags.timeline) inquiry.timeline.emplace(calls).purpose = Question::Purpose::timeline;
  if (!flags.record) return inquiry;
  inquiry.recording = for_recording(calls, calls);
  append(inquiry.recording->also_recorded, handlers_for(*inquiry.report));
  return inquiry;
}

}  // namespace

Inquiry make_inquiry(const QuestionFlags& flags) {
  check_output_flags(flags);
  if (flags.tree) return make_tree_inquiry(flags);
  const Question events = question_for_events(flags);
  check_annotate_flags(flags, events);
  const bool wants_totals = asks_for_totals(flags, events);
  Inquiry inquiry{.flame_path = flags.flame,
                  .timeline_path = flags.timeline.value_or(""),
                  .recording_path = flags.record.value_or("")};
  const bool has_other_output =
      flags.prometheus || flags.flame || ((flags.timeline || flags.record) && !wants_totals);
  if (flags.json || flags.output || flags.events || flags.live || flags.trigger ||
      !has_other_output) {
    inquiry.printing = {flags.output != "-" ? flags.output : std::nullopt, flags.json};
  }
  if (wants_totals) {
    inquiry.totals = totals_options(flags, inquiry.report.emplace(for_totals(events, flags)));
  } else if (inquiry.printing) {
    inquiry.report = events;
  }
  if (flags.timeline) inquiry.timeline.emplace(events).purpose = Question::Purpose::timeline;
  if (flags.record) inquiry.recording = for_recording(events, inquiry.report.value_or(events));
  return inquiry;
}

}  // namespace sdt
