#include <algorithm>

#include "arch/aarch64/code/analyses.h"
#include "arch/aarch64/code/effects.h"

namespace sdt::aarch64 {
namespace {

constexpr std::int64_t kStepsForAnAddress = 2000;

bool is_stack_slot(const Transfer& transfer) {
  return (transfer.base == kSp || transfer.base == kFramePointer) && !transfer.index &&
         transfer.writeback == 0 && transfer.size == 8;
}

JumpValues plus(JumpValues values, std::int64_t amount) {
  for (JumpValue& value : values) {
    if (value.base) value.base = *value.base + amount;
    value.has_unknown_term |= !value.base && amount != 0;
  }
  return values;
}

class JumpTracer {
 public:
  JumpTracer(const FlowGraph& graph, std::int64_t& budget) : graph_(graph), budget_(budget) {}

  // A linker may have moved it; see flow_through_thunk().
  [[nodiscard]] Code code_of(const Instruction& instruction) const {
    const ElfFile& file = graph_.program().file();
    const Code code = Code::at(file.bytes_from(instruction.address));
    return code.is_jump() && instruction.flow == Flow::next
               ? Code::at(file.bytes_from(instruction.target))
               : code;
  }

  JumpValues in_register(unsigned number, const Instruction& user, int depth) {
    if (depth > kDeepestExpression || number >= kSp) return {kUnknownValue};
    return values_before(graph_, user, budget_,
                         [&](const Instruction& before) -> std::optional<JumpValues> {
                           // A compiler that knows the callee may keep a value across a call in any
                           // other register.
                           if (before.is_call() && number == 0) return JumpValues{kUnknownValue};
                           if (!effects_of(code_of(before)).writes[number]) return std::nullopt;
                           return result(before, number, depth + 1);
                         });
  }

 private:
  JumpValues in_slot(unsigned base, std::int64_t offset, const Instruction& user, int depth) {
    return values_before(
        graph_, user, budget_, [&](const Instruction& before) -> std::optional<JumpValues> {
          const auto store = as_transfer(code_of(before));
          if (!store || store->is_load || store->base != base || !is_stack_slot(*store))
            return std::nullopt;
          if (store->offset == offset) return in_register(store->first, before, depth + 1);
          if (store->second && store->offset + 8 == offset)
            return in_register(*store->second, before, depth + 1);
          return std::nullopt;
        });
  }

  JumpValues result(const Instruction& at, unsigned number, int depth) {
    const Code code = code_of(at);
    if (code.is_adr() || code.is_adrp())
      return {JumpValue{LinkAddr{code.target_from(raw(at.address)).value_or(0)}}};
    if (const auto copy = as_copy(code))
      return plus(in_register(copy->from, at, depth), copy->plus);
    if (const auto load = as_transfer(code)) {
      if (!load->is_load || (number != load->first && number != load->second))
        return {kUnknownValue};
      const std::int64_t offset = load->offset + (number == load->first ? 0 : load->size);
      return is_stack_slot(*load) ? in_slot(load->base, offset, at, depth)
                                  : entries(*load, offset, at, depth);
    }
    if (code.is(0xffe00c00, 0x9a800000)) {  // csel
      JumpValues either = in_register(code.general(5), at, depth);
      merge_values(either, in_register(code.general(16), at, depth));
      return either;
    }
    if (code.is(0xffc00000, 0x8b000000))  // add
      return sum_values(in_register(code.general(5), at, depth), extended_term(code, at, depth));
    return {kUnknownValue};
  }

  JumpValues extended_term(Code add, const Instruction& at, int depth) {
    JumpValues values = in_register(add.general(16), at, depth);
    const unsigned shift = add.has(21) ? add.field(10, 3) : add.field(10, 6);
    const unsigned size = add.has(21) ? 1U << add.field(13, 2) : 8;
    for (JumpValue& value : values) {
      if (shift == 0 && size == 8) continue;
      if (!value.entry_of || value.base || value.entry_of->entry_size > size) {
        value = kUnknownValue;
        continue;
      }
      value.entry_of->shift += shift;
      if (value.entry_of->entry_size == size) value.entry_of->is_signed = add.has(15);
    }
    return values;
  }

  JumpValues entries(const Transfer& load, std::int64_t offset, const Instruction& at, int depth) {
    JumpTable table{.entry_size = static_cast<std::uint8_t>(load.size),
                    .is_signed = load.is_signed};
    JumpValues places = plus(in_register(load.base, at, depth), offset);
    if (load.index) {
      places = sum_values(places, load.scales_index ? JumpValues{kUnknownValue}
                                                    : in_register(*load.index, at, depth));
      if (load.scales_index) table.length = checked_length(*load.index, at);
    }
    JumpValues values;
    for (const JumpValue& place : places) {
      const bool is_table = place.base && (place.has_unknown_term || place.entry_of);
      table.address = place.base.value_or(LinkAddr{});
      merge_values(values, {is_table ? JumpValue{.entry_of = table} : kUnknownValue});
    }
    return values;
  }

  // The bound that `cmp index, #N; b.hi default` sets on the one way to `load`.
  std::optional<std::uint64_t> checked_length(unsigned index, const Instruction& load) {
    const Instruction* after = &load;
    std::optional<bool> is_included;  // once the branch is passed
    for (int i = 0; i < 24; ++i) {
      const auto before = graph_.predecessors(after->address);
      if (before.size() != 1 || before[0]->is_call()) break;
      const Code code = code_of(*before[0]);
      if (!is_included) is_included = includes_bound(*before[0], *after);
      if (is_included && sets_flags(code)) {
        if (!code.is(0x7fc0001f, 0x7100001f) || code.base(5) != index) break;
        return code.field(10, 12) + (*is_included ? 1 : 0);
      }
      if (effects_of(code).writes[index]) {
        const auto copy = as_copy(code);
        if (!copy || copy->plus != 0) break;
        index = copy->from;
      }
      after = before[0];
    }
    return std::nullopt;
  }

  // Errs towards yes.
  static bool sets_flags(Code code) {
    const bool computes = code.is(0x1c000000, 0x10000000) || code.is(0x0e000000, 0x0a000000);
    if (!computes) return !code.is_flag_branch() && !as_transfer(code);
    return code.has(29) && !code.is_adr() && !code.is_adrp() && !as_copy(code);
  }

  const FlowGraph& graph_;
  std::int64_t& budget_;
};

}  // namespace

JumpValues trace_jump(const FlowGraph& graph, const Instruction& jump, std::int64_t& budget) {
  JumpTracer tracer(graph, budget);
  return tracer.in_register(tracer.code_of(jump).general(5), jump, 0);
}

// An `adrp` gives the page, and a later sum or load the rest.
std::vector<Referenced> referenced_by(const FlowGraph& graph, const Instruction& instruction) {
  std::int64_t budget = kStepsForAnAddress;
  JumpTracer tracer(graph, budget);
  const auto sum = as_copy(tracer.code_of(instruction));
  const auto load = as_transfer(tracer.code_of(instruction));
  const bool is_sum = sum && sum->size == 8 && sum->plus >= 0;
  if (!is_sum && (!load || !load->is_load || load->index || load->size != 8)) return {};
  std::vector<Referenced> found;
  // At this depth only the instruction that sets the register is looked at.
  for (const JumpValue& page :
       tracer.in_register(is_sum ? sum->from : load->base, instruction, kDeepestExpression)) {
    if (!page.base || page.has_unknown_term) continue;
    found.push_back({*page.base + (is_sum ? sum->plus : load->offset),
                     is_sum ? Reference::address : Reference::memory});
  }
  return found;
}

}  // namespace sdt::aarch64
