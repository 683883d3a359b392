#include "query/compiler.h"

#include <algorithm>

#include "query/fetch_steps.h"
#include "query/pairings.h"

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

hit_step action_of(const Question& question, const Terms& terms, Role role) {
  if (question.answer == Question::Answer::events) return make_step(HIT_OP_EMIT);
  hit_step step =
      make_step(question.counts_by_site() && role == Role::single ? HIT_OP_COUNT : HIT_OP_ADD);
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
  Writer(const Compiler& compiler, const SiteValues& values, const BoundSite& bound,
         const SiteDuty& duty)
      : compiler_(compiler),
        question_(compiler.question_),
        terms_(compiler.terms_),
        values_(values),
        bound_(bound),
        role_(duty.role),
        duty_(duty),
        list_(terms_.all.size()) {
    program_.terms.resize(terms_.all.size());
    list_.add({});
  }

  std::optional<HitProgram> write() {
    if (role_ != Role::single || terms_.inside || values_.lent.entry != nullptr ||
        duty_.registers) {
      begin_scopes(values_, list_);
    }
    const bool keeps_registers = duty_.registers && role_ == Role::call_entry;
    if (duty_.registers && !keeps_registers)
      borrow_entry_registers(values_, *duty_.registers, bound_.formulas(values_), list_);
    if (keeps_registers) {
      store_entry_registers(values_, *duty_.registers, list_);
    } else if (role_ == Role::inlined) {
      mark_unreadable(list_.borrow());
      list_.require(list_.steps.back().into, HIT_LOST_INLINED);
      list_.add(make_step(HIT_OP_END));
    } else if (role_ > Role::end) {
      write_context();
    } else {
      write_subject();
    }
    const auto last = list_.steps.back().op;
    if (last == HIT_OP_OPEN || last == HIT_OP_OPEN_MATCHED) list_.needs |= HIT_IS_START;
    program_.text_count += list_.texts;
    if (program_.text_count > 0 || program_.stack || program_.start) list_.needs |= HIT_NEEDS_AREA;
    if (!list_.fits()) return std::nullopt;
    list_.steps.front() = first_step(compiler_.id_, list_.kept(), values_.word_size, list_.needs);
    program_.steps = std::move(list_.steps);
    return std::move(program_);
  }

 private:
  [[nodiscard]] bool makes_events() const { return question_.answer == Question::Answer::events; }
  [[nodiscard]] bool may_be_alone() const { return question_.pairs_by_name(); }

  void write_context() {
    for (std::size_t slot = 0; slot < terms_.all.size(); ++slot) fetch_term(slot);
    if (role_ == Role::call_entry) {
      add_pair_step(HIT_OP_OPEN, values_, duty_.pairing, 0, 0, list_);
    } else if (role_ == Role::during_start || role_ == Role::during_restart) {
      compiler_.during_.open(values_, role_, bound_.during_identity, list_);
    } else {
      role_ == Role::handler ? compiler_.during_.drop_unwound(values_, list_)
                             : compiler_.during_.close(values_, bound_.during_identity, list_);
      list_.add(make_step(HIT_OP_END));
    }
  }

  void write_subject() {
    if (makes_events() || role_ != Role::single) list_.needs |= HIT_NEEDS_TIME;
    program_.inside = terms_.inside;
    borrow_from_entry();
    if (role_ != Role::end || may_be_alone()) borrow_from_during();
    if (role_ == Role::start) return write_start();
    if (role_ == Role::end && may_be_alone()) return write_end_that_may_be_alone();
    if (role_ == Role::end) find_start();
    if (role_ == Role::end && question_.reports_open) {
      list_.add(make_step(HIT_OP_END));
    } else {
      write_match();
    }
  }

  void mark_unreadable(std::uint8_t slot, Type type = {}) {
    hit_step& step = list_.add(make_step(HIT_OP_BUILT_IN, slot));
    step.detail = HIT_NOWHERE;
    step.kind = kind_of(type);
  }

  [[nodiscard]] std::vector<std::uint8_t> slots_from(Field::Source lender) const {
    std::vector<std::uint8_t> slots;
    for (std::size_t slot = 0; slot < terms_.all.size(); ++slot) {
      if (bound_.terms[slot] == Field{lender, static_cast<std::uint16_t>(slot)})
        slots.push_back(slot);
    }
    return slots;
  }

  void borrow_from_entry() {
    if (values_.lent.entry == nullptr) return;
    const std::vector<std::uint8_t> slots = slots_from(Field::Source::entry);
    for (const auto slot : slots) mark_unreadable(slot, values_.describe(bound_.terms[slot]).type);
    const std::size_t find =
        add_pair_step(HIT_OP_FIND, values_, duty_.call, 0, HIT_IS_CONTEXT, list_);
    for (const auto slot : slots) add_carry(slot, list_);
    list_.land_here(find);
  }

  // A start that is outside is stored all the same, so that its end takes no other.
  void borrow_from_during() {
    if (!terms_.inside) return;
    if (role_ != Role::single) mark_unreadable(*terms_.inside);
    const std::size_t peek = compiler_.during_.peek(values_, list_);
    list_.add(make_step(HIT_OP_READ, *terms_.inside));
    for (const auto slot : slots_from(Field::Source::during)) {
      add_carry(slot, list_);
      if (may_be_lent_text(slot)) ++program_.text_count;
    }
    if (role_ != Role::single) list_.land_here(peek);
  }

  [[nodiscard]] bool may_be_lent_text(std::size_t slot) const {
    const auto& info = compiler_.during_terms_[slot];
    return terms_.all[slot].lender == Term::Lender::during &&
           (!info || info->type.kind == Kind::string);
  }

  void write_start() {
    require_return(values_, list_);
    for (std::size_t slot = 0; slot < terms_.all.size(); ++slot) {
      if (slot != terms_.stack && slot != terms_.identity) fetch_term(slot);
    }
    fetch_identity();
    const bool may_change_threads =
        duty_.pairing.by >= Pairing::By::value || has_goroutine(values_);
    if (may_be_alone() || question_.reports_open || (may_change_threads && makes_events())) {
      list_.add(make_step(HIT_OP_BUILT_IN, program_.thread.emplace(list_.keep()))).detail =
          HIT_THREAD;
    }
    fetch_the_rest();
    add_own_pair_step(HIT_OP_OPEN);
  }

  void write_match() {
    std::vector<bool> is_fetched(terms_.all.size());
    for (const auto hidden : {terms_.identity, terms_.inside, terms_.stack}) {
      if (hidden) is_fetched[*hidden] = true;
    }
    for (const std::uint8_t slot : terms_.tested) {
      if (!is_fetched[slot]) carry_or_fetch_term(slot);
      is_fetched[slot] = true;
    }
    add_filter(question_, terms_, compiler_.first_test_, list_);
    for (std::size_t slot = 0; slot < terms_.all.size(); ++slot) {
      if (!is_fetched[slot]) carry_or_fetch_term(slot);
    }
    fetch_the_rest();
    if (role_ == Role::end && terms_.stack) {
      add_carry(program_.stack.emplace(*terms_.stack), list_).flags = HIT_IS_UNCUT;
    }
    if (role_ == Role::end && makes_events()) keep_start();
    if (role_ == Role::end && !makes_events()) {
      list_.keep();
      list_.needs |= HIT_NAMES_START;
    }
    list_.add(action_of(question_, terms_, role_));
  }

  // It is no term to show. Gives what it is, if the site has it.
  std::optional<ValueInfo> fetch_identity() {
    if (!terms_.identity || bound_.terms[*terms_.identity] == Field{}) return std::nullopt;
    const Field field = bound_.terms[*terms_.identity];
    if (duty_.pairing.by == Pairing::By::span || is_lent(field)) return std::nullopt;
    return fetch(field, *terms_.identity);
  }

  static bool is_lent(Field field) {
    return field.source == Field::Source::entry || field.source == Field::Source::during;
  }

  void find_start() {
    const std::optional<ValueInfo> identity = fetch_identity();
    add_own_pair_step(HIT_OP_FIND);
    if (identity && !question_.match) {
      add_identity_check(*identity, compiler_.identity_size_, HIT_LOST_CROSSED, list_);
    }
    if (terms_.inside) {
      add_carry(*terms_.inside, list_);
      list_.require(*terms_.inside, HIT_NO_LOSS);
    }
    require_return(values_, list_);
  }

  void write_end_that_may_be_alone() {
    for (std::size_t slot = 0; slot < terms_.all.size(); ++slot) fetch_term(slot);
    fetch_the_rest();
    const std::size_t find = add_own_pair_step(HIT_OP_FIND);
    require_return(values_, list_);
    if (terms_.inside) add_carry(*terms_.inside, list_);
    keep_start();
    list_.land_here(find);
    if (terms_.inside) list_.require(*terms_.inside, HIT_NO_LOSS);
    list_.add(action_of(question_, terms_, role_));
  }

  // A matched start that makes way for another is a loss, and not open.
  std::size_t add_own_pair_step(hit_op op) {
    const Pairing::By by = duty_.pairing.by;
    unsigned flags = may_be_alone() ? HIT_REPORTS_UNENDED : HIT_COUNTS_LOOSE_ENDS;
    if (question_.reports_open) flags = by < Pairing::By::value ? HIT_REPORTS_UNENDED : 0;
    std::uint8_t identity = terms_.identity.value_or(0);
    if (terms_.identity && is_lent(bound_.terms[identity])) identity = bound_.terms[identity].index;
    if (by == Pairing::By::span && has_text_key(values_.site)) ++program_.text_count;
    return add_pair_step(op, values_, duty_.pairing, identity, flags, list_);
  }

  ValueInfo fetch(Field field, std::uint8_t slot) {
    const bool is_age = field.source == Field::Source::duration && role_ == Role::start;
    if (!is_age) add_fetch(values_, field, slot, list_);
    ValueInfo info = values_.describe(field);
    info.slot = slot;
    if (info.type.kind == Kind::string && field.source != Field::Source::stack) {
      ++program_.text_count;
    }
    return info;
  }

  void fetch_term(std::size_t slot) {
    const Field field = bound_.terms[slot];
    if (field == Field{} || field.source == Field::Source::during) return;
    program_.terms[slot] = fetch(field, slot);
  }

  void carry_or_fetch_term(std::size_t slot) {
    const bool is_the_ends = bound_.terms[slot].source == Field::Source::duration ||
                             terms_.all[slot].name.starts_with("end.");
    if (role_ != Role::end || is_the_ends) return fetch_term(slot);
    if (terms_.all[slot].as_operand) return;  // the term that needs it takes it from the start
    add_carry(slot, list_);
    const std::size_t at = list_.steps.size() - 1;
    const std::uint8_t texts = program_.text_count;
    fetch_term(slot);
    list_.steps[at].if_true = list_.steps.size() - at;
    if (compiler_.starts_have_text_[slot] || may_be_lent_text(slot))
      program_.text_count = texts + 1;
  }

  // An end's terms may be its start's, and so never stand for its own arguments.
  ValueInfo fetch_or_reuse(Field field) {
    const auto term = std::find(bound_.terms.begin(), bound_.terms.end(), field);
    if (term == bound_.terms.end() || (role_ == Role::end && !is_lent(field))) {
      return fetch(field, list_.keep());
    }
    const std::optional<ValueInfo>& known = program_.terms[term - bound_.terms.begin()];
    return known ? *known : fetch(field, list_.keep());
  }

  // The stack comes last, since the limit on texts does not cover it.
  void fetch_the_rest() {
    const bool is_recorded = question_.is_recorded();
    for (const auto& [label, field, reads, part_of] : bound_.shown) {
      if (!is_recorded && values_.describe(field).is_length) continue;
      ValueInfo& info = program_.arguments.emplace_back(fetch_or_reuse(field));
      if (!reads.empty()) info.reads = reads;
      info.part_of = part_of;
      if (label.empty()) continue;
      if (info.expression.empty() && info.name != label) info.expression = info.name;
      info.name = label;
      info.written.clear();
      info.is_length = false;
    }
    if (is_recorded || question_.is_tree()) fetch_what_pairs();
    if (question_.is_tree()) fetch_what_nests();
    if (!question_.stack || (role_ == Role::end && !may_be_alone())) return;
    program_.stack = terms_.stack ? *terms_.stack : list_.keep();
    fetch({Field::Source::stack}, *program_.stack);
  }

  void fetch_what_pairs() {
    const Site& site = values_.site;
    PairingSlots& slots = program_.pairing;
    if (site.kind == SiteKind::entry || site.kind == SiteKind::exit || has_goroutine(values_) ||
        (site.span && site.span->token)) {
      add_frame_fetch(values_, slots.frame.emplace(list_.keep()), list_);
    }
    if (has_goroutine(values_)) {
      add_goroutine_fetch(values_, slots.goroutine.emplace(list_.keep()), list_);
    }
    if (site.in_function.is_tail_call) {
      add_returned_fetch(values_, slots.returned.emplace(list_.keep()), list_);
    }
  }

  void fetch_what_nests() {
    const Site& site = values_.site;
    if (site.span && !site.span->token) {
      fetch({Field::Source::argument, 0}, program_.pairing.frame.emplace(list_.keep()));
    } else if (site.kind == SiteKind::entry && values_.recorded == nullptr) {
      add_caller_fetch(site, program_.caller.emplace(list_.keep()), list_);
    }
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
  const SiteDuty& duty_;
  StepList list_;
  HitProgram program_;
};

Compiler::Compiler(const Question& question, QuestionId id, const Terms& terms,
                   const Binder& binder, std::uint8_t during_scope, std::vector<hit_test>& tests)
    : question_(question),
      id_(id),
      terms_(terms),
      during_terms_(binder.during_terms()),
      during_(during_scope, are_calls(question.during, question.until), terms.all.size()),
      first_test_(tests.size()),
      starts_have_text_(terms.all.size()) {
  for (std::size_t i = 0; i < binder.tests().size(); ++i) {
    hit_test& test = tests.emplace_back(binder.tests()[i]);
    // Its term is then the result.
    if (terms.all[terms.tested[i]].test && test.kinds[HIT_TEXT].op != HIT_TEST_MISFIT) {
      test.kinds[HIT_BOOLEAN] = {.op = HIT_TEST_RANGE, .negate = 1};
    }
  }
}

std::optional<HitProgram> Compiler::compile(const SiteValues& values, const BoundSite& bound,
                                            const SiteDuty& duty) {
  const bool is_start = duty.role == Role::start;
  if (is_start && terms_.identity && bound.terms[*terms_.identity] != Field{}) {
    identity_size_ =
        std::min(identity_size_, values.describe(bound.terms[*terms_.identity]).type.size);
  }
  auto program = Writer(*this, values, bound, duty).write();
  for (std::size_t slot = 0; program && is_start && slot < terms_.all.size(); ++slot) {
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
  list.add(action_of(question_, terms_, Role::end));
  return {.steps = std::move(list.steps)};
}

}  // namespace sdt
