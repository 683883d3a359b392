#include "docs/comparison.h"

#include <algorithm>
#include <regex>
#include <span>

#include "support/run.h"

namespace sdt::test {
namespace {

using Lines = std::vector<std::string>;

constexpr std::string_view kAnyLines = "...";

// The two go to different streams, so they have no order between them.
struct Output {
  Lines messages;
  Lines data;
};

Output comparable(const Lines& raw, const Lines& varies) {
  static const std::pair<std::regex, const char*> always[] = {
      {std::regex(R"(^ *\d+\.\d{6} +\d+ +\d+\b)"), "<time pid tid>"},
      {std::regex(R"(\b\d+(\.\d+)?(ns|us|ms|s)\b)"), "<duration>"},
      {std::regex(R"(^ *\[\S+, <duration>\) +\d+ *#*$|^\^C$)"), ""},
      {std::regex(R"(\b0x[0-9a-f]+)"), "<address>"},
      {std::regex("(kernel|in-process) engine"), "<engine>"},
      {std::regex(R"(\s+)"), " "},
      {std::regex("^ | $"), ""}};
  const std::vector<std::regex> patterns(varies.begin(), varies.end());
  Output output;
  for (std::string line : raw) {
    for (const std::regex& pattern : patterns) line = std::regex_replace(line, pattern, "<varies>");
    for (const auto& [pattern, name] : always) line = std::regex_replace(line, pattern, name);
    if (line.empty()) continue;
    (line.starts_with("sdt-trace: ") ? output.messages : output.data).push_back(line);
  }
  return output;
}

bool match_in_order(std::span<const std::string> shown, std::span<const std::string> printed) {
  if (shown.empty()) return printed.empty();
  if (shown[0] != kAnyLines) {
    return !printed.empty() && shown[0] == printed[0] &&
           match_in_order(shown.subspan(1), printed.subspan(1));
  }
  for (std::size_t skipped = 0; skipped <= printed.size(); ++skipped) {
    if (match_in_order(shown.subspan(1), printed.subspan(skipped))) return true;
  }
  return false;
}

bool match_in_any_order(Lines shown, Lines printed, bool allows_more) {
  allows_more = std::erase(shown, kAnyLines) > 0 || allows_more;
  std::sort(shown.begin(), shown.end());
  std::sort(printed.begin(), printed.end());
  return allows_more ? std::includes(printed.begin(), printed.end(), shown.begin(), shown.end())
                     : shown == printed;
}

}  // namespace

bool is_as_shown(const Step& step, std::string_view printed) {
  const Output shown = comparable(step.output, step.varies);
  const Output got = comparable(lines(printed), step.varies);
  return match_in_any_order(shown.messages, got.messages, true) &&
         (step.is_unordered ? match_in_any_order(shown.data, got.data, false)
                            : match_in_order(shown.data, got.data));
}

}  // namespace sdt::test
