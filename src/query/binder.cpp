#include "query/binder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "query/pairings.h"
#include "query/typed_test.h"
#include "value/reading.h"

namespace sdt {
namespace {

constexpr std::size_t kProbesListed = 8;

std::string wrong_type(const std::string& name, const Site& site, Type type,
                       std::string_view needed) {
  return fmt::format("'{}' of {} has type {}, and this needs {}", name, probe_name(site),
                     type_name(type), needed);
}

// Values of one class are held alike, whatever their sizes.
int class_of(Type type) { return std::max<int>(kind_of(type), HIT_BOOLEAN); }

}  // namespace

Binder::Binder(const Question& question, const Terms& terms)
    : question_(question),
      terms_(terms),
      during_terms_(terms.all.size()),
      start_terms_(terms.all.size()),
      asked_names_(terms.source_names()) {
  asked_names_.insert({"comm", "retval", "offset"});
  for (const Comparison& comparison : question.filter.comparisons) {
    uses_.push_back({"--where", comparison.name, terms.tested[tests_.size()], comparison.column});
    tests_.push_back(compile_test(comparison));
  }
  for (std::size_t i = 0; i < question.keys.size(); ++i) {
    uses_.push_back({"--by", question.keys[i].name, i});
  }
  if (question.measure) {
    uses_.push_back({question.sums ? "--sum" : "--hist", *question.measure, terms.measure});
  }
  for (std::size_t i = 0; question.shown && i < question.shown->size(); ++i) {
    uses_.push_back({"--show", (*question.shown)[i].name});
    if (i < terms.shown.size()) uses_.back().slot = terms.shown[i];
  }
  if (!question.match) return;
  uses_.push_back({"--match", question.match->at_start});
  uses_.push_back({"--match", question.match->at_end});
}

std::vector<Formula> BoundSite::formulas(const SiteValues& values) const {
  std::vector<Field> fields = terms;
  for (const Shown& each : shown) fields.push_back(each.field);
  std::vector<Formula> all;
  for (const Field field : fields) {
    const Formula formula = values.formula(field);
    if (formula && values.obstacle(field).empty()) all.push_back(formula);
  }
  return all;
}

void Binder::note_arguments(const Site& site) {
  for (const Argument& argument : site.args) {
    if (asked_names_.contains(argument.name)) argument_names_.insert(argument.name);
  }
}

void Binder::note_end(const Site& site, Role role) {
  (role == Role::end ? shared_name_ : during_name_).note_end(site);
}

Field Binder::find(const std::string& name, const SiteValues& values, Role role) const {
  for (std::size_t slot = 0; slot < terms_.all.size(); ++slot) {
    if (terms_.all[slot].name == name && !terms_.all[slot].as_operand)
      return values.find(slot, role);
  }
  return values.find(name, role);
}

Field Binder::bind_match(const SiteValues& values, Role role) {
  Use& use = uses_[uses_.size() - (role == Role::start ? 2 : 1)];
  const Field field = find(use.name, values, role);
  if (field == Field{} || field.source == Field::Source::duration) {
    note_fault(use, values, role);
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
  BoundSite bound;
  bind_terms(values, role, bound);
  for (std::size_t i = 0; i < uses_.size(); ++i) {
    Use& use = uses_[i];
    note_fault(use, values, role);
    if (!use.slot || !is_checked(*use.slot, bound.terms[*use.slot], role)) continue;
    Field& field = bound.terms[*use.slot];
    if (field != Field{} && values.describe(field).has_parts &&
        (use.flag != "--show" || role > Role::end)) {
      use.fault =
          ValueFault{0, fmt::format("'{}' is a structure, an array or a vector", use.name),
                     "name a part of it, or its len(); sdt-list --values shows its members"};
      field = {};
    }
    if (i < tests_.size()) {
      bind_test(i, use, values, field);
    } else if (use.flag == "--sum" || use.flag == "--hist") {
      bind_measure(use, values, field);
    } else {
      record(use, values, field);
    }
  }
  if (!uses_.empty() && role != Role::during_end && role < Role::handler) {
    remember_names(values, role);
  }
  if (role > Role::end) {
    if (role != Role::call_entry && role != Role::inlined) {
      bound.during_identity = during_name_.bind(values, role != Role::during_end);
    }
    return bound;
  }
  has_bound_ = true;
  if (terms_.identity) {
    bound.terms[*terms_.identity] =
        question_.match ? bind_match(values, role) : shared_name_.bind(values, role == Role::start);
  }
  if (question_.shown && question_.is_recorded()) {
    bind_recorded(values, role, bound);
  } else if (question_.answer == Question::Answer::events) {
    bind_shown(values, bound);
  }
  return bound;
}

// What goes with a value: its members in its place, or its text beside it.
void Binder::show(const std::string& label, Field field, const SiteValues& values,
                  BoundSite& bound) {
  const ValueInfo info = values.describe(field);
  const std::string& name = label.empty() ? info.name : label;
  if (const Field text = values.text_behind(field); text != Field{})
    bound.shown.push_back({.field = text, .reads = name});
  if (!info.has_parts) return;
  bool is_cut = false;
  for (const Field part : values.parts_of(field, is_cut)) {
    bound.shown.push_back({.field = part, .part_of = question_.is_recorded() ? "" : name});
  }
  if (is_cut) {
    remarks_.insert(
        fmt::format("--show: of {}, only {} members to a depth of {} are shown, and {} elements of "
                    "each array; name the others",
                    info.name, kMostShownMembers, kShownDepth, kMostShownElements));
  }
}

void Binder::bind_shown(const SiteValues& values, BoundSite& bound) {
  for (const Field field : question_.shown ? std::vector<Field>{} : values.arguments()) {
    bound.shown.push_back({.field = field});
    show("", field, values, bound);
  }
  for (std::size_t i = 0; question_.shown && i < terms_.shown.size(); ++i) {
    const Field field = bound.terms[terms_.shown[i]];
    if (field != Field{} && field.source != Field::Source::during)
      show((*question_.shown)[i].label, field, values, bound);
  }
}

// One that names what is wrong says more than one of a name that some other probe may have.
void Binder::note_fault(Use& use, const SiteValues& values, Role role) const {
  const auto note = [&](const std::string& text, std::size_t column) {
    const ValueFault* fault = values.fault(text);
    if (fault == nullptr ||
        (use.fault && (use.fault->unknown_name.empty() || !fault->unknown_name.empty())))
      return;
    use.fault = *fault;
    use.fault->column += column;
    if (!fault->unknown_name.empty() && column > 0) use.fault.reset();
  };
  if (role <= Role::end) return note(use.name, 0);
  for (const Term& term : terms_.all) {
    const std::size_t at =
        term.lender != Term::Lender::none ? use.name.find(term.name) : std::string::npos;
    if (at != std::string::npos)
      note(term.lent_name, at + term.name.size() - term.lent_name.size());
  }
}

void Binder::bind_terms(const SiteValues& values, Role role, BoundSite& bound) {
  // The start has the age, as an end would have the duration.
  const bool has_age = question_.reports_open && role == Role::start;
  for (std::size_t slot = 0; slot < terms_.all.size(); ++slot) {
    const std::string& name = terms_.all[slot].name;
    Field& field = bound.terms.emplace_back(name.empty() ? Field{} : values.find(slot, role));
    if (slot == terms_.stack && names_matches(role)) field = {Field::Source::stack};
    if (has_age && (name == "duration" || name == "$duration")) field = {Field::Source::duration};
    if (field != Field{} && role == Role::start && field.source != Field::Source::during &&
        !start_terms_[slot]) {
      start_terms_[slot] = values.describe(field);
    }
    if (field == Field{} || (role != Role::during_start && role != Role::during_restart)) continue;
    std::optional<ValueInfo>& known = during_terms_[slot];
    const ValueInfo info = values.describe(field);
    if (!known) known = info;
    known->slot = slot;
    known->name = name;
    if (class_of(known->type) != class_of(info.type)) field = {};
  }
}

// A value that is lent by Question::during is checked where it comes from.
bool Binder::is_checked(std::uint8_t slot, Field field, Role role) const {
  const bool is_lent = terms_.all[slot].lender == Term::Lender::during;
  if (role == Role::during_start || role == Role::during_restart) return is_lent;
  if (role > Role::end || (role == Role::end && question_.reports_open)) return false;
  return !is_lent || (field != Field{} && field.source != Field::Source::during);
}

void Binder::bind_test(std::size_t index, Use& use, const SiteValues& values, Field& field) {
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

void Binder::bind_measure(Use& use, const SiteValues& values, Field field) {
  const Type type = field != Field{} ? values.describe(field).type : Type{};
  if (type.kind != Kind::string) return record(use, values, field);
  record_lack(use, values.site, wrong_type(use.name, values.site, type, "a number"));
}

// A recording has them with each site, and not as terms.
void Binder::bind_recorded(const SiteValues& values, Role role, BoundSite& bound) {
  auto use = std::find_if(uses_.begin(), uses_.end(),
                          [](const Use& each) { return each.flag == "--show"; });
  for (const Column& column : question_.shown.value_or(std::vector<Column>{})) {
    const Field field = find(column.name, values, role);
    note_fault(*use, values, role);
    record(*use++, values, field);
    if (field == Field{} || field.source == Field::Source::duration) continue;
    if (!values.describe(field).has_parts) bound.shown.push_back({column.label, field});
    show(column.label, field, values, bound);
  }
}

void Binder::record(Use& use, const SiteValues& values, Field field) {
  if (field == Field{}) return record_lack(use, values.site);
  const std::string obstacle = values.obstacle(field);
  if (obstacle.empty()) {
    use.has_fitted = true;
    if (use.flag != "--show" && values.text_behind(field) != Field{} &&
        !has_second_reading(values.site.args[field.index])) {
      remarks_.insert(fmt::format(
          "{0}: {1} is the address of a string; write str({1}) for its text", use.flag, use.name));
    }
  } else if (use.misfit.empty()) {
    use.misfit =
        fmt::format("'{}' of {} cannot be read: {}", use.name, probe_name(values.site), obstacle);
    if (values.recorded != nullptr && values.recorded_value(field) == nullptr) {
      use.remedy = field.source == Field::Source::computed
                       ? fmt::format("record again with --show '{}'", use.name)
                       : fmt::format("record again with --show {}, or without --show", use.name);
    } else if (field.source == Field::Source::computed || values.site.kind == SiteKind::line) {
      use.remedy = "sdt-list --values shows what can be read there";
    }
  }
}

void Binder::record_lack(Use& use, const Site& site, std::string misfit) {
  if (use.lacking.empty()) use.lacking = probe_name(site);
  if (use.misfit.empty()) use.misfit = std::move(misfit);
}

void Binder::remember_names(const SiteValues& values, Role role) {
  if (names_.size() > kProbesListed) return;
  const std::vector<Field> fields = values.arguments();
  if (fields.empty()) return;
  auto& known = names_[probe_name(values.site)];
  if (fields.size() <= known.size()) return;
  known.clear();
  const char* const lender = role <= Role::end          ? ""
                             : role == Role::call_entry ? "entry."
                                                        : "during.";
  for (const Field field : fields) {
    const bool is_read_twice = field.source == Field::Source::argument &&
                               has_second_reading(values.site.args[field.index]);
    known.emplace_back(values.describe(is_read_twice ? values.text_behind(field) : field))
        .name.insert(0, lender);
  }
}

std::string Binder::what_exists(const std::string& wanted) const {
  if (wanted == "duration") return "a duration needs --latency END";
  if (wanted.starts_with("during.") && question_.during.empty()) return "it needs --during START";
  if (wanted.starts_with("entry.") && entries_of(question_.probes).empty() &&
      entries_of(question_.ends).empty()) {
    return "it needs a function's return probe, as in -e MODULE:FUNCTION:return";
  }
  std::vector<std::string> names = {"pid", "tid"};
  std::vector<std::string> probes;
  for (const auto& [probe, values] : names_) {
    std::vector<std::string> parameters;
    for (const ValueInfo& value : values) {
      if (value.is_length) continue;
      names.push_back(value.name);
      const std::string& name = value.written.empty() ? value.name : value.written;
      parameters.push_back(fmt::format("{}:{}", name, type_name(value.type)));
    }
    probes.push_back(fmt::format("{}({})", probe, join(parameters, ", ")));
  }
  if (probes.size() > kProbesListed) probes.back() = "...";
  probes.emplace_back(question_.has_pairs ? "pid, tid and duration" : "pid and tid");
  const auto is_of_source = [](const Description& each) {
    return !each.is_marker || each.position;
  };
  if (std::any_of(question_.probes.begin(), question_.probes.end(), is_of_source)) {
    probes.back() += question_.probes.front().returns && !question_.probes.front().entry
                         ? "; a parameter is entry.NAME there"
                         : "; sdt-list --values shows more";
  }
  const auto near = near_names(wanted, names);
  const bool suggests = !near.empty() && near.front() != wanted;
  return (suggests ? "did you mean " + near.front() + "? There are " : "there are ") +
         join(probes, ", ");
}

std::optional<UsageError> Binder::unknown_name() const {
  for (const Use& use : uses_) {
    if (use.has_fitted) continue;
    const bool is_filter = use.flag == "--where";
    const ValueFault fault = use.fault.value_or(ValueFault{.unknown_name = use.name});
    const std::string quote = is_filter                        ? question_.filter.text
                              : fault.unknown_name != use.name ? use.name
                                                               : "";
    if (fault.unknown_name.empty() && use.misfit.empty()) {
      return UsageError({use.flag, fault.cause, fault.remedy, quote, use.column + fault.column});
    }
    const std::string unknown =
        fmt::format("no selected probe has an argument '{}'", fault.unknown_name);
    const std::string remedy = !use.remedy.empty() ? use.remedy
                               : use.misfit.empty()
                                   ? what_exists(fault.unknown_name)
                                   : "to change a kind, give -e a signature; " + what_exists("");
    return UsageError({.subject = use.flag,
                       .cause = use.misfit.empty() ? unknown : use.misfit,
                       .remedy = remedy,
                       .quote = use.misfit.empty() || is_filter ? quote : "",
                       .column = use.column + (use.misfit.empty() ? fault.column : 0)});
  }
  return std::nullopt;
}

std::vector<std::string> Binder::gaps() const {
  std::vector<std::string> lines(remarks_.begin(), remarks_.end());
  // In a pair it is usual that only one side has a name.
  if (question_.pairs || question_.has_spans) return lines;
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
