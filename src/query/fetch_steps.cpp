#include "query/fetch_steps.h"

#include <elf.h>

#include "arch/registers.h"
#include "arch/x86_64/registers.h"
#include "hit/operators.h"

namespace sdt {
namespace {

constexpr Type kWord{.size = 8};
constexpr Type kSignedWord{.size = 8, .is_signed = true};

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
  const auto found = wanted ? dwarf_number(*wanted) : std::optional<std::uint8_t>(HIT_ZERO);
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

  void argument(std::size_t index, std::uint8_t into) {
    const Argument& argument = values_.site.args[index];
    if (argument.type.kind != Kind::string) {
      return number(argument.location, argument.type, into, argument.encoding);
    }
    hit_step text = typed_step(HIT_OP_TEXT, into, argument.type);
    text.left = into;
    text.constant = argument.capacity;
    number(argument.location, {Kind::pointer, argument.type.size}, into);
    if (index < 64 && (values_.type_infos >> index & 1) != 0) {
      // The name is the second member.
      list_.add(converted(into, into, {Kind::pointer, values_.word_size}, HIT_LOADS)).constant =
          values_.word_size;
      text.flags = HIT_IS_FOR_HOST;
    }
    if (argument.length_index) {
      const Argument& length = values_.site.args[*argument.length_index];
      text.right = list_.borrow();
      number(length.type.kind == Kind::integer ? length.location : Location{}, length.type,
             text.right, length.encoding);
    }
    list_.add(text);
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
        HIT_LOADS | (cannot_fault(place.address, values_.file) ? HIT_SURELY_MAPPED : 0);
    return true;
  }

  bool add(const Computed& computed, Type type, std::uint8_t into) {
    std::vector<std::uint8_t> slots;
    for (const Computed::Step& step : computed.steps) {
      const std::uint8_t slot = slots.emplace_back(list_.borrow());
      const auto lower = [&]<typename Step>(const Step& each) {
        if constexpr (std::is_same_v<Step, Computed::Operation>) {
          hit_step& operation = list_.add(typed_step(HIT_OP_OPERATE, slot, kWord));
          operation.left = slots[each.left];
          operation.right = slots[each.right];
          operation.detail = each.op;
          if (each.loads)
            list_.add(converted(slot, slot, type, HIT_LOADS)).sum_size = values_.word_size;
          return true;
        } else {
          return add(each, std::is_same_v<Step, InMemory> ? type : kSignedWord, slot);
        }
      };
      if (!std::visit(lower, step)) return false;
    }
    list_.add(converted(slots.back(), into, type));
    return true;
  }

  const SiteValues& values_;
  StepList& list_;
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

void add_argument(const SiteValues& values, Field field, std::uint8_t into, StepList& list) {
  // Only the offset of a tail call is known before its callee returns.
  const bool is_result =
      values.site.in_function.can_await_return && field.index > 0 && values.obstacle(field).empty();
  std::optional<std::size_t> check;
  if (is_result) {
    add_returned_fetch(values, into, list);
    list.steps.back().kind = kind_of(values.describe(field).type);
    check = list.require(into, HIT_NO_LOSS);
  }
  const StepList::Loan loan(list);
  Lowering(values, list).argument(field.index, into);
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
      add_argument(values, field, into, list);
      break;
    case Field::Source::during:
    case Field::Source::entry:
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
        list.add(make_step(HIT_OP_STACK, into));
      } else if (values.recorded->stack) {
        list.add(input(*values.recorded->stack, into)).flags = HIT_IS_UNCUT;
      }
      break;
    case Field::Source::truth:
      list.add(typed_step(HIT_OP_READ, into, {Kind::boolean})).constant = field.index;
      break;
  }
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
  step.base = x86_64::kSp;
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
  step.base = x86_64::kGoroutine;
  step.constant = 8;  // g.stack.hi
  step.flags = HIT_LOADS;
}

bool has_goroutine(const SiteValues& values) {
  return values.recorded != nullptr ? values.recorded->pairing.goroutine.has_value()
                                    : values.site.in_function.is_go;
}

void add_goroutine_fetch(const SiteValues& values, std::uint8_t into, StepList& list) {
  if (values.recorded == nullptr) {
    list.add(make_step(HIT_OP_REGISTER, into)).base = x86_64::kGoroutine;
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
