#include "query/terms.h"

#include <algorithm>

#include "base/text.h"
#include "hit/record.h"
#include "query/pairings.h"

namespace sdt {
namespace {

// It may be a marker's argument as it was written, and else is refused once that is known.
std::optional<Expression> try_parse(const std::string& text) {
  try {
    return parse_expression(text);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

Term term_named(const std::string& name, const Question& question) {
  const auto expression = try_parse(name);
  const auto chain = expression ? qualified(*expression) : std::nullopt;
  if (chain && chain->qualifier == "entry") return {name, {}, Term::Lender::entry, chain->rest};
  if (!chain || chain->qualifier != "during" || question.during.empty()) return {name};
  return {name, {}, Term::Lender::during, chain->rest};
}

// In a pair, the two sides of an operator may come from different hits.
void add_operands(const Expression& whole, bool may_pair, const Question& question,
                  std::vector<Term>& terms) {
  const auto is_operation = [](const Expression& e) {
    return e.kind == Expression::Kind::binary || e.kind == Expression::Kind::comparison;
  };
  for (std::size_t i = 0; i < whole.operands.size(); ++i) {
    const Expression& part = whole.operands[i];
    const bool is_side = may_pair &&
                         (is_operation(whole) || whole.kind == Expression::Kind::call) &&
                         !is_operation(part) && part.kind != Expression::Kind::literal;
    if (!qualified(part))
      add_operands(part, may_pair && (is_operation(part) || part.kind == Expression::Kind::call),
                   question, terms);
    if (!qualified(part) && !(is_side && whole.operands.size() > 1)) continue;
    Term term = term_named(part.text, question);
    term.as_operand = wanted_of_operand(whole, i);
    const auto is_it = [&](const Term& each) {
      return each.name == term.name && each.as_operand == term.as_operand;
    };
    if (std::none_of(terms.begin(), terms.end(), is_it)) terms.push_back(std::move(term));
  }
}

}  // namespace

bool mentions(const std::string& expression, std::string_view name) {
  bool is_there = false;
  if (const auto parsed = try_parse(expression)) {
    for_each_name(*parsed, [&](std::string_view word) {
      is_there |= word == name || (consume(word, "$") && word == name);
    });
  }
  return is_there;
}

bool is_probe_name(std::string_view name) { return name == "probe" || name == "$probe"; }

Terms::Terms(const Question& question) {
  const auto add = [this](Term term) {
    all.push_back(std::move(term));
    return static_cast<std::uint8_t>(all.size() - 1);
  };
  const auto share = [&](const std::string& name) {
    texts.push_back(name);
    const auto known = std::find_if(
        all.begin(), all.end(), [&](const Term& each) { return each.name == name && !each.test; });
    return known != all.end() ? static_cast<std::uint8_t>(known - all.begin())
                              : add(term_named(name, question));
  };
  for (const Column& key : question.keys) add(term_named(texts.emplace_back(key.name), question));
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
    term_named(name, question).lender != Term::Lender::none ? void(share(name))
                                                            : texts.push_back(name);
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
  for (const std::string& text : texts) {
    const auto expression = try_parse(text);
    if (expression && !qualified(*expression))
      add_operands(*expression, question.pairs || mentions(text, "duration"), question, all);
  }
  if (all.size() > HIT_MAX_VALUES) {
    throw UsageError(
        {.cause = "the question has more than 64 values, with the parts of its expressions",
         .remedy = "leave some out"});
  }
}

bool Terms::borrows_from(Term::Lender lender) const {
  return std::any_of(all.begin(), all.end(),
                     [lender](const Term& term) { return term.lender == lender; });
}

bool Terms::may_work_on_texts() const {
  return std::any_of(texts.begin(), texts.end(), [](const std::string& text) {
    return text.find_first_of("(=") != std::string::npos || text.ends_with("comm");
  });
}

std::set<std::string> Terms::source_names() const {
  std::set<std::string> names;
  const auto add = [&](std::string_view word) {
    constexpr std::string_view kOurs[] = {"pid",  "tid",    "probe", "duration",
                                          "comm", "retval", "offset"};
    std::string_view position = word;
    if (word.starts_with('$') || std::count(std::begin(kOurs), std::end(kOurs), word) != 0 ||
        (consume(position, "arg") && parse_unsigned(position))) {
      return;
    }
    names.emplace(word);
  };
  const auto visit = [&](const Expression& expression, const auto& again) -> void {
    if (const auto chain = qualified(expression)) {
      if (const auto rest = try_parse(chain->rest)) again(*rest, again);
      return;
    }
    if (expression.kind == Expression::Kind::name) add(expression.word);
    // A member needs DWARF as much as a name does.
    if (expression.kind == Expression::Kind::member) names.insert(expression.word);
    for (const Expression& operand : expression.operands) again(operand, again);
  };
  for (const std::string& text : texts) {
    if (const auto expression = try_parse(text)) visit(*expression, visit);
  }
  return names;
}

}  // namespace sdt
