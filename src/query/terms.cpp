#include "query/terms.h"

#include <algorithm>

#include "base/text.h"
#include "query/pairings.h"

namespace sdt {
namespace {

Term term_named(const std::string& name, const Question& question) {
  std::string_view rest = name;
  consume(rest, "$");
  if (consume(rest, "entry.")) return {name, {}, Term::Lender::entry, std::string(rest)};
  if (question.during.empty() || !consume(rest, "during.")) return {name};
  return {name, {}, Term::Lender::during, std::string(rest)};
}

}  // namespace

bool is_probe_name(std::string_view name) { return name == "probe" || name == "$probe"; }

Terms::Terms(const Question& question) {
  const auto add = [this](Term term) {
    all.push_back(std::move(term));
    return static_cast<std::uint8_t>(all.size() - 1);
  };
  const auto share = [&](const std::string& name) {
    const auto known = std::find_if(
        all.begin(), all.end(), [&](const Term& each) { return each.name == name && !each.test; });
    return known != all.end() ? static_cast<std::uint8_t>(known - all.begin())
                              : add(term_named(name, question));
  };
  for (const Column& key : question.keys) add(term_named(key.name, question));
  if (question.stack && question.answer == Question::Answer::totals) stack = add({});
  key_count = all.size();
  if (question.measure) measure = share(*question.measure);
  for (const Comparison& comparison : question.filter.comparisons) {
    tested.push_back(is_probe_name(comparison.name) ? add({comparison.name, tested.size()})
                                                    : share(comparison.name));
  }
  if (question.pairs && (question.match || !pairs_calls(question))) identity = add({});
  if (!question.during.empty()) inside = add({});
  const auto share_if_lent = [&](const std::string& name) {
    if (term_named(name, question).lender != Term::Lender::none) share(name);
  };
  if (question.match) {
    share_if_lent(question.match->at_start);
    share_if_lent(question.match->at_end);
  }
  for (const Column& column : question.shown.value_or(std::vector<Column>{})) {
    if (question.is_recorded()) {
      share_if_lent(column.name);
    } else {
      shown.push_back(share(column.name));
    }
  }
}

bool Terms::borrows_from(Term::Lender lender) const {
  return std::any_of(all.begin(), all.end(),
                     [lender](const Term& term) { return term.lender == lender; });
}

}  // namespace sdt
