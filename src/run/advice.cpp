#include "run/advice.h"

#include <vector>

#include "base/text.h"

namespace sdt {
namespace {

std::string advice_for_full_buffer(const Question& question, const Circumstances& run) {
  if (run.is_replay) return "that was while it was recorded";
  std::vector<std::string> remedies;
  if (run.reader_lagged) remedies.emplace_back("write to a file with -o");
  if (question.is_tree())
    return "the tree lacks their calls; select fewer probes, and none that is very hot";
  if (question.stack) remedies.emplace_back("drop --stack");
  remedies.emplace_back("narrow the question with --where");
  if (question.answer == Question::Answer::events) {
    remedies.emplace_back(question.purpose == Question::Purpose::report
                              ? "use --count or --record"
                              : "keep fewer values with --show");
  }
  remedies.emplace_back("or select fewer probes");
  return (run.reader_lagged ? "the output was not read fast enough: " : "") + join(remedies, ", ");
}

}  // namespace

std::string advice_for(const LossKind& kind, const Question& question, const Circumstances& run) {
  if (kind.count == &Losses::events) return advice_for_full_buffer(question, run);
  if (question.is_tree() && kind.count == &Losses::table_full)
    return "the tree is too deep or too large; select fewer probes";
  if (question.is_tree() && kind.count == &Losses::tail_calls)
    return "the tree has each only up to its jump";
  if (kind.count == &Losses::table_full) {
    return std::string(run.has_interval ? "shorten --interval" : "use --interval") +
           ", or use fewer keys or a smaller --string-size";
  }
  if (kind.count == &Losses::starts_full) return "check that the end probe is the right one";
  if (kind.count == &Losses::threads_full) return "use --engine kernel";
  if (kind.count == &Losses::cut_strings) return "raise --string-size";
  if (kind.count == &Losses::tail_calls) return "time the function that it jumps to";
  if (kind.count == &Losses::unended && !question.during.empty() && !question.pairs) {
    return "later hits of its thread count as inside it: if a probe marks such an exit, add it as "
           "a second --until";
  }
  if (kind.count == &Losses::unended && run.pairs_by_nesting) {
    return "one that was abandoned inside another pair has taken that pair's end: if a probe "
           "marks such an exit, add it as a second --latency";
  }
  return "";
}

}  // namespace sdt
