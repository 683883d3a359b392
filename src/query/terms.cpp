#include "query/terms.h"

#include <algorithm>

#include "query/pairings.h"

namespace sdt {

bool is_probe_name(std::string_view name) { return name == "probe" || name == "$probe"; }

Terms::Terms(const Question& question) {
  const auto add = [this](Term term) {
    all.push_back(std::move(term));
    return static_cast<std::uint8_t>(all.size() - 1);
  };
  const auto share = [&](const std::string& name) {
    const auto known = std::find_if(
        all.begin(), all.end(), [&](const Term& each) { return each.name == name && !each.test; });
    return known != all.end() ? static_cast<std::uint8_t>(known - all.begin()) : add({name});
  };
  for (const Column& key : question.keys) add({key.name});
  if (question.stack && question.answer == Question::Answer::totals) stack = add({});
  key_count = all.size();
  if (question.measure) measure = share(*question.measure);
  for (const Comparison& comparison : question.filter.comparisons) {
    tested.push_back(is_probe_name(comparison.name) ? add({comparison.name, tested.size()})
                                                    : share(comparison.name));
  }
  if (question.pairs && (question.match || !pairs_calls(question))) identity = add({});
  if (!question.shown || question.is_recorded()) return;
  for (const Column& column : *question.shown) shown.push_back(share(column.name));
}

}  // namespace sdt
