#include "query/scope_steps.h"

#include "arch/processor.h"
#include "query/fetch_steps.h"

namespace sdt {
namespace {

constexpr Field kFirstArgument{Field::Source::argument, 0};

unsigned last_argument_register() { return host_processor().argument_registers.back(); }

void add_span_key(const SiteValues& values, std::uint8_t into, StepList& list) {
  if (values.site.span && values.site.span->token) return add_frame_fetch(values, into, list);
  add_fetch(values, kFirstArgument, into, list);
}

}  // namespace

void begin_scopes(const SiteValues& values, StepList& list) {
  list.needs |= HIT_HAS_SCOPES;
  if (!has_goroutine(values)) return;
  const StepList::Loan loan(list);
  const std::uint8_t slot = list.borrow();
  // Assembly may have another value in that register.
  add_frame_fetch(values, slot, list);
  list.require(slot, HIT_LOST_UNREADABLE);
  add_goroutine_fetch(values, slot, list);
  list.add(make_step(HIT_OP_JOIN_GOROUTINE)).left = slot;
}

bool has_text_key(const Site& site) {
  return site.span && !site.span->token && site.args.front().type.kind == Kind::string;
}

std::size_t add_pair_step(hit_op op, const SiteValues& values, const Pairing& pairing,
                          std::uint8_t identity, unsigned flags, StepList& list) {
  using By = Pairing::By;
  const StepList::Loan loan(list);
  hit_step step = make_step(op);
  step.detail = pairing.scope;
  step.constant = pairing.group;
  step.flags = flags;
  if (pairing.by == By::frame) add_frame_fetch(values, step.left = list.borrow(), list);
  if (pairing.by == By::span) add_span_key(values, step.left = list.borrow(), list);
  if (pairing.by == By::value) step.left = identity;
  if (pairing.by == By::span || pairing.by == By::value) {
    step.op = op == HIT_OP_OPEN ? HIT_OP_OPEN_MATCHED : HIT_OP_FIND_MATCHED;
  }
  list.add(step);
  return list.steps.size() - 1;
}

hit_step& add_carry(std::uint8_t slot, StepList& list) {
  hit_step& step = list.add(make_step(HIT_OP_CARRY, slot));
  step.left = slot;
  step.if_true = 1;
  list.needs |= HIT_NEEDS_AREA;  // a start in a later file may have a string there
  return step;
}

void add_identity_check(const ValueInfo& identity, std::uint8_t size, hit_loss loss,
                        StepList& list) {
  hit_step& check = list.add(make_step(HIT_OP_CHECK_FOUND));
  check.left = identity.slot;
  check.size = std::min(identity.type.size, size);
  check.detail = loss;
  // Arguments that have only a position in common often mean different things.
  if (identity.name == "arg" + std::to_string(identity.argument.value_or(0) + 1)) {
    check.flags = HIT_ONLY_IF_NESTED;
  }
}

void add_caller_fetch(const Site& entry, std::uint8_t into, StepList& list) {
  if (host_processor().has_link_register()) {
    hit_step& held = list.add(make_step(HIT_OP_REGISTER, into));
    held.base = HIT_LINK_REGISTER;
    held.size = HIT_CALLER_BITS / 8;
    const std::uint64_t words = entry.in_function.return_address_depth / 8;
    hit_step& sum = list.add(make_step(HIT_OP_READ, into));
    sum.left = into;
    sum.constant = words >> (64 - HIT_CALLER_BITS) == 0 ? words << HIT_CALLER_BITS : 0;
    return;
  }
  hit_step& step = list.add(make_step(HIT_OP_READ, into));
  step.base = HIT_STACK_POINTER;
  step.constant = entry.in_function.frame_offset;
  step.flags = HIT_LOADS | HIT_SURELY_MAPPED;
}

void require_return(const SiteValues& values, StepList& list) {
  if (!values.site.in_function.is_tail_call) return;
  const StepList::Loan loan(list);
  const std::uint8_t slot = list.borrow();
  add_returned_fetch(values, slot, list);
  list.require(slot, HIT_LOST_TAIL_CALLS);
}

void store_entry_registers(const SiteValues& values, const Pairing& call, StepList& list) {
  for (unsigned number = 0; number <= last_argument_register(); ++number) {
    list.add(make_step(HIT_OP_REGISTER, list.keep())).base = number;
  }
  add_pair_step(HIT_OP_OPEN, values, call, 0, 0, list);
}

void borrow_entry_registers(const SiteValues& values, const Pairing& call,
                            const std::vector<Formula>& formulas, StepList& list) {
  Formula frame;
  const auto collect = [&](const Formula& formula, const auto& again) -> void {
    if (!formula) return;
    if (formula->op != FormulaNode::Op::entry_register)
      return again(formula->left, again), again(formula->right, again);
    frame = formula->left;
    if (formula->number > last_argument_register() ||
        list.entry_registers.contains(formula->number))
      return;
    list.add(make_step(HIT_OP_BUILT_IN, list.entry_registers[formula->number] = list.borrow()))
        .detail = HIT_NOWHERE;
  };
  for (const Formula& formula : formulas) collect(formula, collect);
  const StepList::Loan loan(list);
  hit_step find = make_step(HIT_OP_FIND);
  find.detail = call.scope;
  find.constant = call.group;
  find.flags = HIT_LEAVES_OPEN;
  add_formula_fetch(values, frame, find.left = list.borrow(), list);
  list.add(find);
  const std::size_t at = list.steps.size() - 1;
  for (const auto& [number, slot] : list.entry_registers) add_carry(slot, list).left = number;
  list.land_here(at);
}

hit_step DuringSteps::step_of(hit_op op) const {
  hit_step step = make_step(op);
  step.detail = scope_;
  step.flags = HIT_IS_CONTEXT;
  return step;
}

std::size_t DuringSteps::peek_from(const SiteValues& values, std::uint64_t above,
                                   StepList& list) const {
  const StepList::Loan loan(list);
  hit_step step = step_of(HIT_OP_PEEK);
  step.constant = key_;
  const bool is_live = values.recorded == nullptr;
  if (is_of_calls_ && (is_live || (values.recorded->pairing.frame && !values.site.span))) {
    step.left = list.borrow();
    is_live ? add_depth_fetch(values, values.site.in_function.frame_offset, step.left, list)
            : add_frame_fetch(values, step.left, list);
    if (is_live && has_goroutine(values)) add_go_stack_fetch(step.right = list.borrow(), list);
    if (above != 0) {
      hit_step& sum = list.add(make_step(HIT_OP_READ, step.left));
      sum.left = step.left;
      sum.constant = above;
    }
  }
  list.add(step);
  return list.steps.size() - 1;
}

std::size_t DuringSteps::peek(const SiteValues& values, StepList& list) const {
  return peek_from(values, 0, list);
}

void DuringSteps::drop_unwound(const SiteValues& values, StepList& list) const {
  list.land_here(peek_from(values, 1, list));
}

// True for a key that tells its start from all others.
bool DuringSteps::fetch_key(const SiteValues& values, Field identity, StepList& list) const {
  list.keep();
  list.keep();
  const bool is_span = values.site.span && !has_text_key(values.site);
  if (is_of_calls_) {
    add_frame_fetch(values, key_, list);
  } else if (is_span) {
    add_span_key(values, key_, list);
  } else {
    add_fetch(values, identity, key_, list);
  }
  return is_of_calls_ || is_span;
}

void DuringSteps::open(const SiteValues& values, Role role, Field identity, StepList& list) const {
  fetch_key(values, identity, list);
  const bool sees_unwinding = is_of_calls_ && values.recorded == nullptr;
  if (is_of_calls_) drop_unwound(values, list);
  if (sees_unwinding) add_caller_fetch(values.site, key_ + 1, list);
  if (role == Role::during_restart) list.add(step_of(HIT_OP_FIND)).if_false = 1;
  const bool may_mislead = !sees_unwinding && role != Role::during_restart;
  list.add(step_of(HIT_OP_OPEN)).flags = may_mislead ? HIT_COUNTS_LOOSE_ENDS : 0;
}

void DuringSteps::close(const SiteValues& values, Field identity, StepList& list) const {
  if (fetch_key(values, identity, list)) {
    list.add(step_of(HIT_OP_LEAVE)).left = key_;
  } else {
    list.add(step_of(HIT_OP_FIND));
    if (identity != Field{}) {
      ValueInfo info = values.describe(identity);
      info.slot = key_;
      add_identity_check(info, 4, HIT_LOST_OVERLAPPED, list);
    }
  }
  require_return(values, list);
}

}  // namespace sdt
