#include "query/binder.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "query/typed_test.h"

namespace sdt {
namespace {

constexpr std::size_t kProbesListed = 8;

std::string wrong_type(const std::string& name, const Site& site, Type type,
                       std::string_view needed) {
  return fmt::format("'{}' of {} has type {}, and this needs {}", name, probe_name(site),
                     type_name(type), needed);
}

bool may_identify(const Argument& argument) {
  return !argument.is_length &&
         (argument.type.kind == Kind::integer || argument.type.kind == Kind::pointer);
}

}  // namespace

Binder::Binder(const Question& question, const Terms& terms) : question_(question), terms_(terms) {
  for (const Comparison& comparison : question.filter.comparisons) {
    tests_.push_back(compile_test(comparison));
    uses_.push_back({.flag = "--where", .name = comparison.name, .column = comparison.column});
  }
  for (const Column& key : question.keys) uses_.push_back({.flag = "--by", .name = key.name});
  if (question.measure) {
    uses_.push_back({.flag = question.sums ? "--sum" : "--hist", .name = *question.measure});
  }
  for (const Column& shown : question.shown.value_or(std::vector<Column>{})) {
    uses_.push_back({.flag = "--show", .name = shown.name});
  }
  if (!question.match) return;
  uses_.push_back({.flag = "--match", .name = question.match->at_start});
  uses_.push_back({.flag = "--match", .name = question.match->at_end});
}

void Binder::note_end(const Site& site) {
  if (!terms_.identity) return;
  end_probes_.insert(probe_name(site));
  for (const Argument& argument : site.args) {
    if (may_identify(argument)) names_at_ends_.insert(argument.name);
  }
}

Field Binder::bind_shared_name(const SiteValues& values, Role role) {
  // The time from one hit to the next is between different values.
  if (role == Role::start && end_probes_.contains(probe_name(values.site))) return {};
  for (const Argument& argument : values.site.args) {
    if (!may_identify(argument)) continue;
    if (role == Role::start && shared_name_.empty() && names_at_ends_.contains(argument.name)) {
      shared_name_ = argument.name;
    }
    if (argument.name == shared_name_) return values.find(shared_name_, role);
  }
  return {};
}

Field Binder::bind_match(const SiteValues& values, Role role) {
  Use& use = uses_[uses_.size() - (role == Role::start ? 2 : 1)];
  const Field field = values.find(use.name, role);
  if (field == Field{} || field.source == Field::Source::duration) {
    use.misfit = fmt::format("{} has no argument '{}'", probe_name(values.site), use.name);
    use.remedy = "where the two call it differently, write START'S=END'S; " + what_exists(use.name);
    return {};
  }
  const Type type = values.describe(field).type;
  const bool is_text = type.kind == Kind::string;
  if (matches_text_.value_or(is_text) != is_text) {
    record_lack(use, values.site,
                wrong_type(use.name, values.site, type, is_text ? "a number" : "a string"));
    return {};
  }
  matches_text_ = is_text;
  record(use, values, field);
  return field;
}

BoundSite Binder::bind(const SiteValues& values, Role role) {
  has_bound_ = true;
  if (!uses_.empty()) remember_names(values);
  BoundSite bound;
  for (const Term& term : terms_.all) {
    const Field stack{role == Role::end ? Field::Source::absent : Field::Source::stack};
    bound.terms.push_back(term.name.empty() ? stack : values.find(term.name, role));
  }
  if (terms_.identity) {
    bound.terms[*terms_.identity] =
        question_.match ? bind_match(values, role) : bind_shared_name(values, role);
  }
  auto use = uses_.begin();
  for (std::size_t i = 0; i < tests_.size(); ++i) {
    bind_test(i, *use++, values, bound.terms[terms_.tested[i]]);
  }
  for (std::size_t i = 0; i < question_.keys.size(); ++i) record(*use++, values, bound.terms[i]);
  if (terms_.measure) bind_measure(*use++, values, bound.terms[*terms_.measure]);
  if (question_.shown) {
    bind_shown(use, values, role, bound);
  } else if (question_.answer == Question::Answer::events) {
    for (const Field field : values.arguments()) bound.shown.emplace_back("", field);
  }
  return bound;
}

void Binder::bind_test(std::size_t index, Use& use, const SiteValues& values, Field& field) const {
  const Comparison& comparison = question_.filter.comparisons[index];
  const hit_test& test = tests_[index];
  if (field == Field{} && is_probe_name(use.name)) {
    if (test.kinds[HIT_TEXT].op == HIT_TEST_MISFIT) {
      return record_lack(use, values.site, "'probe' is a string");
    }
    field = {Field::Source::truth, passes(test, probe_name(values.site))};
    use.has_fitted = true;
    return;
  }
  const Type type = field != Field{} ? values.describe(field).type : Type{};
  if (field == Field{} || test.kinds[kind_of(type)].op != HIT_TEST_MISFIT) {
    return record(use, values, field);
  }
  const bool needs_text = std::holds_alternative<std::string>(comparison.literal);
  const bool needs_bits = comparison.op == Comparison::Op::has_bits;
  const auto* needed = needs_text ? "a string" : needs_bits ? "an integer" : "a number";
  record_lack(use, values.site, wrong_type(use.name, values.site, type, needed));
  if (is_probe_name(use.name)) field = {};
}

void Binder::bind_measure(Use& use, const SiteValues& values, Field field) const {
  const Type type = field != Field{} ? values.describe(field).type : Type{};
  if (type.kind != Kind::string) return record(use, values, field);
  record_lack(use, values.site, wrong_type(use.name, values.site, type, "a number"));
}

// Only a recording has them with each site; otherwise they are terms.
void Binder::bind_shown(std::vector<Use>::iterator use, const SiteValues& values, Role role,
                        BoundSite& bound) const {
  for (const Column& column : question_.shown.value_or(std::vector<Column>{})) {
    const Field field = values.find(column.name, role);
    record(*use++, values, field);
    const bool is_kept = field != Field{} && field.source != Field::Source::duration;
    if (terms_.shown.empty() && is_kept) bound.shown.emplace_back(column.label, field);
  }
}

void Binder::record(Use& use, const SiteValues& values, Field field) {
  if (field == Field{}) return record_lack(use, values.site);
  const std::string obstacle = values.obstacle(field);
  if (obstacle.empty()) {
    use.has_fitted = true;
  } else if (use.misfit.empty()) {
    use.misfit =
        fmt::format("'{}' of {} cannot be read: {}", use.name, probe_name(values.site), obstacle);
    if (values.recorded != nullptr && values.recorded_value(field) == nullptr) {
      use.remedy = fmt::format("record again with --show {}, or without --show", use.name);
    }
  }
}

void Binder::record_lack(Use& use, const Site& site, std::string misfit) {
  if (use.lacking.empty()) use.lacking = probe_name(site);
  if (use.misfit.empty()) use.misfit = std::move(misfit);
}

void Binder::remember_names(const SiteValues& values) {
  if (names_.size() > kProbesListed) return;
  const std::vector<Field> fields = values.arguments();
  if (fields.empty()) return;
  auto& known = names_[probe_name(values.site)];
  if (fields.size() <= known.size()) return;
  known.clear();
  for (const Field field : fields) known.push_back(values.describe(field));
}

std::string Binder::what_exists(const std::string& wanted) const {
  if (wanted == "duration") return "a duration needs --latency END";
  std::vector<std::string> names = {"pid", "tid"};
  std::vector<std::string> probes;
  for (const auto& [probe, values] : names_) {
    std::vector<std::string> parameters;
    for (const ValueInfo& value : values) {
      if (value.is_length) continue;
      names.push_back(value.name);
      parameters.push_back(fmt::format("{}:{}", value.name, type_name(value.type)));
    }
    probes.push_back(fmt::format("{}({})", probe, join(parameters, ", ")));
  }
  if (probes.size() > kProbesListed) probes.back() = "...";
  probes.emplace_back(question_.pairs ? "pid, tid and duration" : "pid and tid");
  const auto near = near_names(wanted, names);
  const bool suggests = !near.empty() && near.front() != wanted;
  return (suggests ? "did you mean " + near.front() + "? There are " : "there are ") +
         join(probes, ", ");
}

std::optional<UsageError> Binder::unknown_name() const {
  for (const Use& use : uses_) {
    if (use.has_fitted) continue;
    const std::string unknown = fmt::format("no selected probe has an argument '{}'", use.name);
    const std::string remedy = !use.remedy.empty() ? use.remedy
                               : use.misfit.empty()
                                   ? what_exists(use.name)
                                   : "to change a kind, give -e a signature; " + what_exists("");
    return UsageError({.subject = use.flag,
                       .cause = use.misfit.empty() ? unknown : use.misfit,
                       .remedy = remedy,
                       .quote = use.flag == "--where" ? question_.filter.text : "",
                       .column = use.column});
  }
  return std::nullopt;
}

std::vector<std::string> Binder::gaps() const {
  std::vector<std::string> lines;
  // In a pair it is usual that only one side has a name.
  if (question_.pairs) return lines;
  for (const Use& use : uses_) {
    if (!use.has_fitted || use.lacking.empty() || use.flag == "--by" || use.flag == "--show") {
      continue;
    }
    const char* const outcome = use.flag == "--where" ? "there the test is false"
                                : use.flag == "--sum" ? "they add nothing to the sum"
                                                      : "they are left out";
    lines.push_back(
        fmt::format("{}: '{}' is missing or of another kind at some probes, such as {}; {}",
                    use.flag, use.name, use.lacking, outcome));
  }
  return lines;
}

}  // namespace sdt
