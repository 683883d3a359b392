#include "query/compiler.h"

#include <algorithm>

#include "query/fetch_steps.h"
#include "query/typed_test.h"

namespace sdt {
namespace {

void add_filter(const Question& question, const Terms& terms, std::size_t first_test,
                StepList& list) {
  const std::vector<Branch>& branches = question.filter.branches;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    const auto distance_to = [&](std::size_t target) -> std::uint8_t {
      return target == Branch::kReject ? 0 : std::min(target, branches.size()) - i;
    };
    hit_step& step = list.add(make_step(HIT_OP_TEST));
    step.constant = first_test + i;
    step.left = terms.tested[i];
    step.if_true = distance_to(branches[i].on_true);
    step.if_false = distance_to(branches[i].on_false);
    step.if_unknown = distance_to(Branch::kAccept);
  }
}

hit_step action_of(const Question& question, const Terms& terms) {
  if (question.answer == Question::Answer::events) return make_step(HIT_OP_EMIT);
  hit_step step = make_step(question.counts_by_site() ? HIT_OP_COUNT : HIT_OP_ADD);
  step.size = terms.key_count;
  step.left = terms.measure.value_or(HIT_NO_VALUE);
  step.flags = question.sums ? HIT_ONLY_SUMS : 0;
  return step;
}

hit_step first_step(QuestionId id, std::size_t values, std::uint8_t word_size, unsigned needs) {
  hit_step step = make_step(HIT_OP_BEGIN, values);
  step.detail = raw(id);
  step.size = word_size;
  step.flags = needs;
  return step;
}

}  // namespace

// Writes one program. What the filter needs is fetched before it, and all else after it.
class Compiler::Writer {
 public:
  Writer(const Compiler& compiler, const SiteValues& values, const BoundSite& bound, Role role,
         const Pairing& pairing)
      : compiler_(compiler),
        question_(compiler.question_),
        terms_(compiler.terms_),
        values_(values),
        bound_(bound),
        role_(role),
        pairing_(pairing),
        list_(terms_.all.size()) {
    program_.terms.resize(terms_.all.size());
    list_.add({});
  }

  std::optional<HitProgram> write() {
    if (role_ == Role::start) {
      write_start();
    } else if (role_ == Role::end && question_.pairs_by_name()) {
      write_end_that_may_be_alone();
    } else {
      write_match();
    }
    if (role_ == Role::end && !makes_events()) {
      list_.keep();
      needs_ |= HIT_NAMES_START;
    }
    if (makes_events() || role_ != Role::single) needs_ |= HIT_NEEDS_TIME;
    if (role_ != Role::single) needs_ |= HIT_HAS_SCOPES;
    if (program_.text_count > 0 || program_.stack || program_.start) needs_ |= HIT_NEEDS_AREA;
    if (!list_.fits()) return std::nullopt;
    list_.steps.front() = first_step(compiler_.id_, list_.kept(), values_.word_size, needs_);
    program_.steps = std::move(list_.steps);
    return std::move(program_);
  }

 private:
  [[nodiscard]] bool makes_events() const { return question_.answer == Question::Answer::events; }

  void write_start() {
    needs_ |= HIT_IS_START;
    for (std::size_t slot = 0; slot < terms_.all.size(); ++slot) {
      if (slot != terms_.stack && slot != terms_.identity) fetch_term(slot);
    }
    fetch_identity();
    fetch_the_rest();
    if (question_.pairs_by_name() || (question_.match && makes_events())) {
      list_.add(make_step(HIT_OP_BUILT_IN, program_.thread.emplace(list_.keep()))).detail =
          HIT_THREAD;
    }
    add_scope_step(HIT_OP_OPEN);
  }

  void write_match() {
    if (role_ == Role::end) find_start();
    std::vector<bool> is_fetched(terms_.all.size());
    if (terms_.identity) is_fetched[*terms_.identity] = true;
    for (const std::uint8_t slot : terms_.tested) {
      if (!is_fetched[slot]) carry_or_fetch_term(slot);
      is_fetched[slot] = true;
    }
    add_filter(question_, terms_, compiler_.first_test_, list_);
    for (std::size_t slot = 0; slot < terms_.all.size(); ++slot) {
      if (!is_fetched[slot] && slot != terms_.stack) carry_or_fetch_term(slot);
    }
    fetch_the_rest();
    if (role_ == Role::end && terms_.stack) {
      carry(program_.stack.emplace(*terms_.stack)).flags = HIT_IS_UNCUT;
    }
    if (role_ == Role::end && makes_events()) keep_start();
    list_.add(action_of(question_, terms_));
  }

  // It is no term to show. Gives what it is, if the site has it.
  std::optional<ValueInfo> fetch_identity() {
    if (!terms_.identity || bound_.terms[*terms_.identity] == Field{}) return std::nullopt;
    return fetch(bound_.terms[*terms_.identity], *terms_.identity);
  }

  void find_start() {
    const std::optional<ValueInfo> identity = fetch_identity();
    add_scope_step(HIT_OP_FIND);
    if (!identity || question_.match) return;
    hit_step& check = list_.add(make_step(HIT_OP_CHECK_FOUND));
    check.left = identity->slot;
    check.size = std::min(identity->type.size, compiler_.identity_size_);
    // Arguments that have only a position in common often mean different things.
    if (identity->name == "arg" + std::to_string(identity->argument.value_or(0) + 1))
      check.flags = HIT_ONLY_IF_NESTED;
  }

  void write_end_that_may_be_alone() {
    for (std::size_t slot = 0; slot < terms_.all.size(); ++slot) fetch_term(slot);
    fetch_the_rest();
    add_scope_step(HIT_OP_FIND);
    const std::size_t find = list_.steps.size() - 1;
    keep_start();
    list_.steps[find].if_false = list_.steps.size() - find;
    list_.add(action_of(question_, terms_));
  }

  void add_scope_step(hit_op op) {
    hit_step step = make_step(op);
    step.detail = pairing_.scope;
    step.flags = question_.pairs_by_name() ? HIT_REPORTS_UNENDED : HIT_COUNTS_LOOSE_ENDS;
    if (question_.match) {
      step.op = op == HIT_OP_OPEN ? HIT_OP_OPEN_MATCHED : HIT_OP_FIND_MATCHED;
      step.left = terms_.identity.value_or(0);
    } else if (pairing_.by_frame) {
      step.constant = pairing_.group;
      step.left = list_.borrow();
      add_frame_fetch(values_, step.left, list_);
      list_.return_borrowed();
    }
    list_.add(step);
  }

  ValueInfo fetch(Field field, std::uint8_t slot) {
    add_fetch(values_, field, slot, list_);
    ValueInfo info = values_.describe(field);
    info.slot = slot;
    if (info.type.kind == Kind::string && field.source != Field::Source::stack) {
      ++program_.text_count;
    }
    return info;
  }

  void fetch_term(std::size_t slot) {
    if (bound_.terms[slot] != Field{}) program_.terms[slot] = fetch(bound_.terms[slot], slot);
  }

  hit_step& carry(std::uint8_t slot) {
    hit_step& step = list_.add(make_step(HIT_OP_CARRY, slot));
    step.left = slot;
    step.if_true = 1;
    needs_ |= HIT_NEEDS_AREA;  // a start in a later file may have a string there
    return step;
  }

  void carry_or_fetch_term(std::size_t slot) {
    const bool is_the_ends = bound_.terms[slot].source == Field::Source::duration ||
                             terms_.all[slot].name.starts_with("end.");
    if (role_ != Role::end || is_the_ends) return fetch_term(slot);
    carry(slot);
    const std::size_t at = list_.steps.size() - 1;
    const std::uint8_t texts = program_.text_count;
    fetch_term(slot);
    list_.steps[at].if_true = list_.steps.size() - at;
    if (compiler_.starts_have_text_[slot]) program_.text_count = texts + 1;
  }

  // An end's terms may be its start's, and so never stand for its own arguments.
  ValueInfo fetch_or_reuse(Field field) {
    const auto term = std::find(bound_.terms.begin(), bound_.terms.end(), field);
    if (term == bound_.terms.end() || role_ == Role::end) return fetch(field, list_.keep());
    const std::optional<ValueInfo>& known = program_.terms[term - bound_.terms.begin()];
    return known ? *known : fetch(field, list_.keep());
  }

  // The stack comes last, since the limit on texts does not cover it.
  void fetch_the_rest() {
    const bool is_recorded = question_.is_recorded();
    for (const auto& [label, field] : bound_.shown) {
      if (!is_recorded && values_.describe(field).is_length) continue;
      ValueInfo& info = program_.arguments.emplace_back(fetch_or_reuse(field));
      if (label.empty()) continue;
      info.name = label;
      info.is_length = false;
    }
    const SiteKind kind = values_.site.kind;
    if (is_recorded && (kind == SiteKind::entry || kind == SiteKind::exit)) {
      add_frame_fetch(values_, program_.frame.emplace(list_.keep()), list_);
    }
    if (!question_.stack || (role_ == Role::end && question_.pairs)) return;
    program_.stack = terms_.stack ? *terms_.stack : list_.keep();
    fetch({Field::Source::stack}, *program_.stack);
  }

  void keep_start() {
    const auto term =
        std::find(bound_.terms.begin(), bound_.terms.end(), Field{Field::Source::duration});
    program_.duration = term != bound_.terms.end()
                            ? static_cast<std::uint8_t>(term - bound_.terms.begin())
                            : fetch({Field::Source::duration}, list_.keep()).slot;
    list_.add(make_step(HIT_OP_KEEP_FOUND, program_.start.emplace(list_.keep())));
  }

  const Compiler& compiler_;
  const Question& question_;
  const Terms& terms_;
  const SiteValues& values_;
  const BoundSite& bound_;
  Role role_;
  const Pairing& pairing_;
  StepList list_;
  HitProgram program_;
  unsigned needs_ = 0;
};

Compiler::Compiler(const Question& question, QuestionId id, const Terms& terms,
                   std::vector<hit_test>& tests)
    : question_(question),
      id_(id),
      terms_(terms),
      first_test_(tests.size()),
      starts_have_text_(terms.all.size()) {
  for (const Comparison& comparison : question.filter.comparisons) {
    hit_test& test = tests.emplace_back(compile_test(comparison));
    // Its term is then the result.
    if (is_probe_name(comparison.name) && test.kinds[HIT_TEXT].op != HIT_TEST_MISFIT) {
      test.kinds[HIT_BOOLEAN] = {.op = HIT_TEST_RANGE, .negate = 1};
    }
  }
}

std::optional<HitProgram> Compiler::compile(const SiteValues& values, const BoundSite& bound,
                                            Role role, const Pairing& pairing) {
  if (role == Role::start && terms_.identity && bound.terms[*terms_.identity] != Field{}) {
    identity_size_ =
        std::min(identity_size_, values.describe(bound.terms[*terms_.identity]).type.size);
  }
  auto program = Writer(*this, values, bound, role, pairing).write();
  for (std::size_t slot = 0; program && role == Role::start && slot < terms_.all.size(); ++slot) {
    const auto& info = program->terms[slot];
    if (info && info->type.kind == Kind::string) starts_have_text_[slot] = true;
  }
  return program;
}

HitProgram Compiler::judge() const {
  StepList list(0);
  list.add(first_step(id_, terms_.all.size(), 8, HIT_NEEDS_AREA));
  const auto take = [&list](std::size_t slot) -> hit_step& {
    hit_step& step = list.add(make_step(HIT_OP_INPUT, slot));
    step.constant = slot;
    return step;
  };
  for (std::size_t slot = 0; slot < terms_.all.size(); ++slot) {
    if (slot != terms_.stack) take(slot);
  }
  add_filter(question_, terms_, first_test_, list);
  if (terms_.stack) take(*terms_.stack).flags = HIT_IS_UNCUT;
  list.add(action_of(question_, terms_));
  return {.steps = std::move(list.steps)};
}

}  // namespace sdt
