#include "commands/trace/advice.h"

#include <vector>

#include "base/text.h"

namespace sdt {
namespace {

std::string advice_for_full_buffer(const Request& request, const Circumstances& run) {
  const Question& question = request.question;
  std::vector<std::string> remedies;
  if (run.reader_lagged) remedies.emplace_back("write to a file with -o");
  if (question.stack) remedies.emplace_back("drop --stack");
  if (request.wants_totals && question.answer == Question::Answer::events) {
    remedies.emplace_back("drop --timeline");
  }
  if (run.filters_in_kernel) remedies.emplace_back("narrow the question with --where");
  if (!request.wants_totals) remedies.emplace_back("use --count");
  if (!run.filters_in_kernel && !question.stack &&
      (request.wants_totals || !question.filter.branches.empty())) {
    remedies.emplace_back("use --engine kernel, which filters and adds up at the hit");
  }
  remedies.emplace_back("or select fewer probes");
  return (run.reader_lagged ? "the output was not read fast enough: " : "") + join(remedies, ", ");
}

}  // namespace

std::string advice_for(const LossKind& kind, const Request& request, const Circumstances& run) {
  if (kind.count == &Losses::events) return advice_for_full_buffer(request, run);
  if (kind.count == &Losses::table_full) {
    return std::string(request.interval ? "shorten --interval" : "use --interval") +
           ", or use fewer keys or a smaller --string-size";
  }
  if (kind.count == &Losses::starts_full) return "check that the end probe is the right one";
  if (kind.count == &Losses::threads_full) return "use --engine kernel";
  if (kind.count == &Losses::cut_strings) return "raise --string-size";
  if (kind.count == &Losses::unended && run.pairs_by_nesting) {
    return "one that was abandoned inside another pair has taken that pair's end: if a probe "
           "marks such an exit, add it as a second --latency";
  }
  return "";
}

}  // namespace sdt
