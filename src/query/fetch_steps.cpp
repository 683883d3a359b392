#include "query/fetch_steps.h"

#include <elf.h>

#include <algorithm>

#include "arch/processor.h"

namespace sdt {
namespace {

using Node = FormulaNode::Op;

constexpr std::size_t kMostShared = 8;

hit_step typed_step(hit_op op, std::uint8_t into, Type type) {
  hit_step step = make_step(op, into);
  step.kind = kind_of(type);
  step.size = type.size;
  return step;
}

hit_step built_in(hit_built_in which, std::uint8_t into, Type type = kWord) {
  hit_step step = typed_step(HIT_OP_BUILT_IN, into, type);
  step.detail = which;
  return step;
}

hit_step input(std::uint8_t index, std::uint8_t into) {
  hit_step step = make_step(HIT_OP_INPUT, into);
  step.constant = index;
  return step;
}

// The number in `from`, or the memory at that address, as another type.
hit_step converted(std::uint8_t from, std::uint8_t into, Type type, std::uint8_t flags = 0) {
  hit_step step = typed_step(HIT_OP_READ, into, type);
  step.left = from;
  step.flags = flags;
  return step;
}

// False for a register that no source sees.
bool set_register(const std::optional<Register>& wanted, std::uint8_t& number) {
  const auto found =
      wanted ? host_processor().number_of(*wanted) : std::optional<std::uint8_t>(HIT_ZERO);
  number = found.value_or(HIT_ZERO);
  return found.has_value();
}

// The function's own frame, or a variable of its module.
bool cannot_fault(const Address& address, const ElfFile* file) {
  constexpr std::size_t kLongestLoad = 16;
  if (address.index) return false;
  if (address.base) {
    return address.anchor == Address::Anchor::none && address.base->name == "sp" &&
           address.base->width == 8 && address.displacement >= -128 && address.displacement < 4096;
  }
  if (address.anchor != Address::Anchor::module || file == nullptr) return false;
  const LinkAddr start{static_cast<std::uint64_t>(address.displacement)};
  const Segment* segment = file->load_segment_at(start);
  return segment != nullptr && (segment->flags & PF_R) != 0 &&
         segment == file->load_segment_at(start + (kLongestLoad - 1));
}

class Lowering {
 public:
  Lowering(const SiteValues& values, StepList& list) : values_(values), list_(list) {}

  void whole(const Formula& formula, std::uint8_t into) {
    failures_ = failures_of(formula);
    const StepList::Loan loan(list_);
    std::vector<Formula> parts;
    std::map<const FormulaNode*, unsigned> uses;
    count_uses(formula, uses, parts);
    for (const Formula& part : parts) {
      if (uses[part.node.get()] == 1 || part->type.kind == Kind::string ||
          shared_.size() == kMostShared)
        continue;
      const std::uint8_t slot = list_.borrow();
      compute(part, slot);
      shared_[part.node.get()] = slot;
    }
    compute(formula, into);
    if (formula->type.kind == Kind::string && list_.texts > 0) --list_.texts;
  }

  void number(const Location& location, Type type, std::uint8_t into,
              Encoding encoding = Encoding::plain) {
    const auto lower = [&](const auto& place) { return add(place, type, into); };
    if (type.size == 0 || type.size > 8 || !std::visit(lower, location)) {
      list_.add(built_in(HIT_NOWHERE, into, type));
    } else if (std::holds_alternative<InMemory>(location)) {
      list_.steps.back().detail = static_cast<std::uint8_t>(encoding);
    }
  }

 private:
  [[nodiscard]] std::uint8_t failure_number(const FormulaNode& node) const {
    const auto found = std::find(failures_.begin(), failures_.end(), node.failure);
    return found != failures_.end() ? found - failures_.begin() + 1 : 0;
  }

  // `parts` gets each node once, after its operands.
  static void count_uses(const Formula& formula, std::map<const FormulaNode*, unsigned>& uses,
                         std::vector<Formula>& parts) {
    if (!formula || ++uses[formula.node.get()] > 1) return;
    count_uses(formula->left, uses, parts);
    count_uses(formula->right, uses, parts);
    parts.push_back(formula);
  }

  // Gives the slot that has its value: `spare`, unless it is worked out already.
  std::uint8_t operand(const Formula& formula, std::uint8_t spare) {
    if (const auto known = shared_.find(formula.node.get()); known != shared_.end())
      return known->second;
    compute(formula, spare);
    return spare;
  }

  // With its operands worked out.
  hit_step step_on(hit_op op, const FormulaNode& node, std::uint8_t into) {
    hit_step step = typed_step(op, into, node.type);
    if (node.left) step.left = operand(node.left, into);
    if (node.right) step.right = operand(node.right, list_.borrow());
    step.shift = failure_number(node);
    return step;
  }

  void text_work(hit_text_work work, const FormulaNode& node, std::uint8_t into) {
    list_.add(step_on(HIT_OP_OF_TEXT, node, into)).detail = work;
  }

  void copy(std::uint8_t from, const FormulaNode& node, std::uint8_t into) {
    hit_step& step = list_.add(converted(from, into, node.type));
    if (node.type.kind == Kind::string) step.op = HIT_OP_OF_TEXT;
  }

  void take_input(const FormulaNode& node, std::uint8_t into) {
    const Field field = field_of(node);
    if (field.source == Field::Source::during || field.source == Field::Source::entry)
      return copy(field.index, node, into);
    if (field.source == Field::Source::start) {
      list_.add(built_in(HIT_NOWHERE, into, node.type));
      hit_step& carry = list_.add(make_step(HIT_OP_CARRY, into));
      carry.left = field.index;
      carry.if_true = 1;
    } else {
      add_fetch(values_, field, into, list_);
    }
    if (node.type.kind != Kind::string) copy(into, node, into);
  }

  void compute(const Formula& formula, std::uint8_t into) {
    const FormulaNode& node = *formula.node;
    const StepList::Loan loan(list_);
    if (node.type.kind == Kind::string) ++list_.texts;
    switch (node.op) {
      case Node::place:
        number(node.place, node.type, into, node.encoding);
        if ((list_.steps.back().flags & HIT_LOADS) != 0)
          list_.steps.back().shift = failure_number(node);
        break;
      case Node::vector_register:
        list_.add(built_in(HIT_VECTOR, into, node.type)).base = node.number;
        break;
      case Node::entry_register:
        if (const auto kept = list_.entry_registers.find(node.number);
            kept != list_.entry_registers.end()) {
          list_.add(converted(kept->second, into, node.type));
        } else {
          list_.add(built_in(HIT_NOWHERE, into, node.type));
        }
        break;
      case Node::input:
        take_input(node, into);
        break;
      case Node::load:
      case Node::convert: {
        hit_step& step = list_.add(step_on(HIT_OP_READ, node, into));
        if (node.op == Node::convert) break;
        step.constant = node.number;
        step.flags = HIT_LOADS;
        step.detail = static_cast<std::uint8_t>(node.encoding);
        step.sum_size = values_.word_size;
        break;
      }
      case Node::operate:
        list_.add(step_on(HIT_OP_OPERATE, node, into)).detail = node.number;
        break;
      case Node::text:
      case Node::bounded_text:
      case Node::type_name: {
        hit_step& step = list_.add(step_on(HIT_OP_TEXT, node, into));
        step.constant = node.number;
        step.flags = node.op == Node::type_name ? HIT_IS_FOR_HOST
                     : node.op == Node::text    ? 0
                                                : HIT_IS_BOUNDED;
        break;
      }
      case Node::symbol:
        return text_work(HIT_TEXT_OF_NUMBER, node, into);
      case Node::length:
        return text_work(HIT_TEXT_LENGTH, node, into);
      case Node::hash:
        return text_work(HIT_TEXT_HASH, node, into);
      case Node::shape:
        return text_work(HIT_TEXT_SHAPE, node, into);
      case Node::thread_name:
        return text_work(HIT_THREAD_NAME, node, into);
    }
  }

  // Each gives false for what cannot be had.
  static bool add(const Unavailable& /*place*/, Type /*type*/, std::uint8_t /*into*/) {
    return false;
  }

  bool add(const Constant& constant, Type type, std::uint8_t into) {
    list_.add(typed_step(HIT_OP_READ, into, type)).constant = constant.value;
    return true;
  }

  bool add(const Register& held, Type type, std::uint8_t into) {
    hit_step step = typed_step(HIT_OP_REGISTER, into, type);
    step.size = std::min(type.size, held.width);
    step.shift = held.shift;
    if (!set_register(held, step.base)) return false;
    list_.add(step);
    return true;
  }

  bool add(const AddressOf& place, Type type, std::uint8_t into) {
    const Address& address = place.address;
    hit_step step = typed_step(HIT_OP_READ, into, type);
    step.constant = address.displacement;
    step.scale = address.scale;
    step.sum_size = values_.word_size;
    // As in the processor, an address made from 32-bit registers is 32 bits wide.
    for (const auto& part : {address.base, address.index}) {
      if (part && part->width == 4) step.sum_size = 4;
    }
    if (address.anchor == Address::Anchor::thread_pointer) step.flags = HIT_FROM_THREAD;
    if (address.anchor == Address::Anchor::module) {
      step.flags = HIT_FROM_SITE;
      step.constant -= raw(values_.site.address);
    }
    if (!set_register(address.base, step.base) || !set_register(address.index, step.index)) {
      return false;
    }
    list_.add(step);
    return true;
  }

  bool add(const InMemory& place, Type type, std::uint8_t into) {
    if (!add(AddressOf{place.address}, type, into)) return false;
    list_.steps.back().flags |=
        HIT_LOADS |
        (cannot_fault(place.address,
                      values_.analysis != nullptr ? values_.analysis->file().get() : nullptr)
             ? HIT_SURELY_MAPPED
             : 0);
    return true;
  }

  bool add(const Formula& formula, Type type, std::uint8_t into) {
    compute(convert(formula, type), into);
    return true;
  }

  const SiteValues& values_;
  StepList& list_;
  std::vector<std::string> failures_;
  std::map<const FormulaNode*, std::uint8_t> shared_;  // the slots of parts that are used twice
};

void add_recorded(const SiteValues& values, Field field, std::uint8_t into, StepList& list) {
  const ValueInfo* kept = values.recorded_value(field);
  const Type type = values.describe(field).type;
  if (kept == nullptr || !values.obstacle(field).empty()) {
    list.add(built_in(HIT_NOWHERE, into, type));
    return;
  }
  list.add(input(kept->slot, into));
  if (type.kind != Kind::string && type != kept->type) list.add(converted(into, into, type));
}

void add_formula(const SiteValues& values, Field field, std::uint8_t into, StepList& list) {
  const Formula formula = values.formula(field);
  if (!formula) return;
  if (!values.obstacle(field).empty()) {
    list.add(built_in(HIT_NOWHERE, into, formula->type));
    return;
  }
  // Only the offset of a tail call is known before its callee returns.
  std::optional<std::size_t> check;
  if (values.site.in_function.can_await_return && field != Field{Field::Source::argument, 0}) {
    add_returned_fetch(values, into, list);
    list.steps.back().kind = kind_of(formula->type);
    check = list.require(into, HIT_NO_LOSS);
  }
  Lowering(values, list).whole(formula, into);
  if (check) list.land_here(*check);
}

}  // namespace

void add_fetch(const SiteValues& values, Field field, std::uint8_t into, StepList& list) {
  switch (field.source) {
    case Field::Source::absent:
      break;
    case Field::Source::argument:
    case Field::Source::recorded:
      if (values.recorded != nullptr) return add_recorded(values, field, into, list);
      [[fallthrough]];
    case Field::Source::computed:
      add_formula(values, field, into, list);
      break;
    case Field::Source::during:
    case Field::Source::entry:
    case Field::Source::start:
      break;  // they are carried
    case Field::Source::pid:
      list.add(built_in(HIT_PID, into));
      break;
    case Field::Source::tid:
      list.add(built_in(HIT_TID, into));
      break;
    case Field::Source::duration:
      list.add(built_in(HIT_DURATION, into));
      break;
    case Field::Source::stack:
      if (values.recorded == nullptr) {
        const bool has_left =
            values.site.kind == SiteKind::exit && values.site.in_function.frame_offset == 0;
        list.add(make_step(HIT_OP_STACK, into)).flags = has_left ? HIT_HAS_NO_FRAME : 0;
      } else if (values.recorded->stack) {
        list.add(input(*values.recorded->stack, into)).flags = HIT_IS_UNCUT;
      }
      break;
    case Field::Source::truth:
      list.add(typed_step(HIT_OP_READ, into, {Kind::boolean})).constant = field.index;
      break;
  }
}

void add_formula_fetch(const SiteValues& values, const Formula& formula, std::uint8_t into,
                       StepList& list) {
  Lowering(values, list).whole(formula, into);
}

void add_frame_fetch(const SiteValues& values, std::uint8_t into, StepList& list) {
  const Site& site = values.site;
  if (values.recorded != nullptr) {
    const auto slot = values.recorded->pairing.frame;
    list.add(slot ? input(*slot, into) : built_in(HIT_NOWHERE, into));
  } else if (site.span && site.span->token) {
    Lowering(values, list).number(*site.span->token, kWord, into);
  } else {
    add_depth_fetch(values, site.in_function.frame_offset, into, list);
  }
}

void add_depth_fetch(const SiteValues& values, std::int32_t offset, std::uint8_t into,
                     StepList& list) {
  hit_step& step = list.add(make_step(HIT_OP_READ, into));
  step.base = HIT_STACK_POINTER;
  step.constant = static_cast<std::int64_t>(offset);
  if (!values.site.in_function.is_go) return;
  const StepList::Loan loan(list);
  hit_step depth = make_step(HIT_OP_OPERATE, into);
  depth.detail = SDT_OP_SUBTRACT;
  depth.left = into;
  add_go_stack_fetch(depth.right = list.borrow(), list);
  list.add(depth);
}

void add_go_stack_fetch(std::uint8_t into, StepList& list) {
  hit_step& step = list.add(make_step(HIT_OP_READ, into));
  step.base = host_processor().goroutine;
  step.constant = 8;  // g.stack.hi
  step.flags = HIT_LOADS;
}

bool has_goroutine(const SiteValues& values) {
  return values.recorded != nullptr ? values.recorded->pairing.goroutine.has_value()
                                    : values.site.in_function.is_go;
}

void add_goroutine_fetch(const SiteValues& values, std::uint8_t into, StepList& list) {
  if (values.recorded == nullptr) {
    list.add(make_step(HIT_OP_REGISTER, into)).base = host_processor().goroutine;
  } else {
    list.add(input(values.recorded->pairing.goroutine.value_or(0), into));
  }
}

void add_returned_fetch(const SiteValues& values, std::uint8_t into, StepList& list) {
  const auto slot = values.recorded != nullptr ? values.recorded->pairing.returned : std::nullopt;
  const bool awaits = values.site.in_function.can_await_return;
  list.add(slot ? input(*slot, into) : built_in(awaits ? HIT_RETURNED : HIT_NOWHERE, into));
  if (awaits) list.needs |= HIT_AWAITS_RETURN;
}

}  // namespace sdt
