#include "commands/trace/snapshot_flags.h"

#include <fmt/format.h>

#include "commands/trace/flag_values.h"

namespace sdt {
namespace {

constexpr std::uint64_t kDefaultSize = 64 << 20;
constexpr std::uint64_t kSmallestSize = 64'000;
constexpr std::uint64_t kLargestSize = 1 << 30;

void apply_last(const std::vector<std::string>& lists, Question& recording,
                SnapshotOptions& options) {
  recording.kept_bytes = kDefaultSize;
  for (const std::string& list : lists) {
    for (const std::string_view item : split_list(list)) {
      const auto size = parse_size(item);
      if (size && (*size < kSmallestSize || *size > kLargestSize))
        throw wrong_flag("--last", fmt::format("'{}' is out of range", item), "give 64KiB to 1GiB");
      // A bare number, or 64m, may be meant as either.
      if (!size && !item.ends_with('s') && !item.ends_with("min") && !item.ends_with('h')) {
        throw wrong_flag("--last", fmt::format("'{}' is neither a size nor a time", item),
                         "write 64MiB, 50ms, or both with a comma");
      }
      size ? void(recording.kept_bytes = *size)
           : void(options.reach = parse_seconds("--last", std::string(item)));
    }
  }
}

}  // namespace

void apply_snapshot_flags(const std::vector<QuestionFlags>& questions,
                          std::vector<Inquiry>& inquiries) {
  Inquiry* keeper = nullptr;
  for (std::size_t i = 0; i < questions.size(); ++i) {
    if (questions[i].last.empty()) continue;
    auto& recording = inquiries[i].recording;
    if (!recording)
      throw wrong_flag("--last", "there is no file for its snapshots", "add --record FILE");
    if (std::exchange(keeper, &inquiries[i]) != nullptr)
      throw wrong_flag("--last", "only one question can have it",
                       "select all the probes in that one");
    apply_last(questions[i].last, *recording, keeper->snapshots);
  }
  for (std::size_t i = 0; i < questions.size(); ++i) {
    const QuestionFlags& flags = questions[i];
    if (!flags.trigger && !flags.max_snapshots) continue;
    if (keeper == nullptr) {
      throw wrong_flag(flags.trigger ? "--trigger" : "--max-snapshots",
                       "no question keeps hits for a snapshot",
                       "add one, as in -e 'app:*' --record FILE --last 50ms --and ...");
    }
    if (flags.max_snapshots == 0U)
      throw wrong_flag("--max-snapshots", "0 allows none", "give 1 or more");
    keeper->snapshots.most = flags.max_snapshots.value_or(keeper->snapshots.most);
    if (!flags.trigger) continue;
    auto& report = inquiries[i].report;
    if (!report || report->answer != Question::Answer::events || report->is_tree() ||
        report->reports_open) {
      throw wrong_flag("--trigger",
                       "it needs single hits or pairs, not totals, a tree or open starts",
                       "give it a question of its own, after --and");
    }
    report->is_trigger = true;
  }
}

}  // namespace sdt
