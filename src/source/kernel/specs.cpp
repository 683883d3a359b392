#include "source/kernel/specs.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>

#include "query/event.h"
#include "query/fields.h"
#include "query/histogram.h"

namespace sdt::kernel {
namespace {

template <typename A, typename B>
constexpr bool same_number(A a, B b) {
  return static_cast<long>(a) == static_cast<long>(b);
}
static_assert(same_number(bpf::MAX_KEYS, kMaxKeys) && same_number(bpf::MAX_TESTS, kMaxTests) &&
              same_number(bpf::MAX_PATTERN, kMaxPatternSize) &&
              same_number(bpf::MAX_NESTING, kMaxNesting) &&
              same_number(bpf::SUB_BUCKET_BITS, kSubBucketBits) &&
              same_number(bpf::BRANCH_ACCEPT, Branch::kAccept) &&
              same_number(bpf::CONDITION_ALWAYS, Condition::always));
static_assert(same_number(bpf::FIELD_DURATION, Field::Source::duration) &&
              same_number(bpf::TEST_TEXT_GLOB, Test::Op::text_glob) &&
              same_number(bpf::VALUE_ABSENT, Value::State::absent) &&
              same_number(bpf::ANSWER_HISTOGRAM, Question::Answer::histogram));

constexpr std::array<std::string_view, bpf::REG_COUNT> kRegisterNames = {
    "r15", "r14", "r13", "r12", "bp",      "bx", "r11", "r10",   "r9", "r8", "ax",
    "cx",  "dx",  "si",  "di",  "orig_ax", "ip", "cs",  "flags", "sp", "ss"};

// False for a register that a uprobe does not see.
bool set_register(const std::optional<Register>& wanted, std::uint8_t& number) {
  if (!wanted) return true;
  const auto* found = std::find(kRegisterNames.begin(), kRegisterNames.end(), wanted->name);
  number = found - kRegisterNames.begin();
  return found != kRegisterNames.end();
}

bool set_address(const Address& address, const Site& site, std::uint8_t word_size,
                 bpf::operand& operand) {
  operand.displacement = address.displacement;
  operand.scale = address.scale;
  operand.is_thread_local = address.anchor == Address::Anchor::thread_pointer;
  operand.sum_size = word_size;
  // As in the processor, an address made from 32-bit registers is 32 bits wide.
  for (const auto& part : {address.base, address.index}) {
    if (part && part->width == 4) operand.sum_size = 4;
  }
  if (address.anchor == Address::Anchor::module) {
    // At a hit the instruction pointer is the site's address plus the load bias.
    operand.anchor = bpf::REG_IP;
    operand.displacement -= raw(site.address);
  }
  return set_register(address.base, operand.base) && set_register(address.index, operand.index);
}

bool is_used(const SitePlan& plan, std::size_t index) {
  return index < 64 && (plan.binding->used_args >> index & 1) != 0;
}

bpf::field make_field(const SitePlan& plan, Field field) {
  const Type type = field_type(plan.site, field);
  const std::uint64_t earlier = (std::uint64_t{1} << field.index % 64) - 1;
  return {.source = static_cast<std::uint8_t>(field.source),
          .operand = static_cast<std::uint8_t>(std::popcount(plan.binding->used_args & earlier)),
          .is_signed = type.is_signed,
          .is_text = type.kind == Kind::string};
}

}  // namespace

std::vector<std::uint8_t> read_arguments(const SitePlan& plan) {
  const auto& args = plan.site.args;
  std::vector<std::uint8_t> indexes;
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (is_used(plan, i)) indexes.push_back(i);
  }
  for (std::size_t i = 0; i < args.size(); ++i) {
    const auto length = args[i].length_index;
    if (is_used(plan, i) && length && !is_used(plan, *length)) indexes.push_back(*length);
  }
  return indexes;
}

bpf::operand make_operand(const Argument& argument, const Site& site, std::uint8_t word_size) {
  bpf::operand operand{.anchor = bpf::REG_ZERO,
                       .base = bpf::REG_ZERO,
                       .index = bpf::REG_ZERO,
                       .sum_size = 8,
                       .source = bpf::SOURCE_SUM,
                       .size = argument.type.size,
                       .is_signed = argument.type.is_signed};
  bool is_readable = operand.size <= 8;
  if (const auto* constant = std::get_if<Constant>(&argument.location)) {
    operand.displacement = constant->value;
  } else if (const auto* held = std::get_if<Register>(&argument.location)) {
    is_readable &= set_register(*held, operand.base);
    operand.shift = held->shift;
    operand.size = std::min(operand.size, held->width);
  } else if (const auto* stored = std::get_if<InMemory>(&argument.location)) {
    is_readable &= set_address(stored->address, site, word_size, operand);
    operand.source = bpf::SOURCE_MEMORY;
    operand.encoding = static_cast<std::uint8_t>(argument.encoding);
  } else if (const auto* itself = std::get_if<AddressOf>(&argument.location)) {
    is_readable &= set_address(itself->address, site, word_size, operand);
  } else {
    is_readable = false;
  }
  if (!is_readable) operand.source = bpf::SOURCE_NOWHERE;
  if (argument.type.kind == Kind::string) {
    operand.text = argument.length_index ? bpf::TEXT_WITH_LENGTH : bpf::TEXT_UNTIL_NUL;
    operand.is_signed = false;
    operand.capacity = argument.capacity;
  }
  return operand;
}

bpf::spec make_spec(const SitePlan& plan, const Question& question, std::uint8_t word_size) {
  const Binding& binding = *plan.binding;
  const bool by_frame = question.pairs && binding.pairing == Pairing::by_frame;
  const auto indexes = read_arguments(plan);
  bpf::spec spec{.binding = plan.binding_index,
                 .pair_group = by_frame ? plan.pair_group : 0,
                 .frame_offset = by_frame ? plan.site.in_function.frame_offset : 0,
                 .is_end = binding.role == Role::end,
                 .pairs_by_frame = by_frame,
                 .is_forwarded = needs_evaluator(plan, question),
                 .is_unfiltered = binding.type_info_args != 0,
                 .word_size = word_size,
                 .operand_count = static_cast<std::uint8_t>(indexes.size()),
                 .measure = make_field(plan, binding.measure)};
  for (std::size_t i = 0; i < binding.keys.size(); ++i) {
    spec.keys[i] = make_field(plan, binding.keys[i]);
  }
  for (std::size_t i = 0; i < std::min<std::size_t>(indexes.size(), bpf::MAX_OPERANDS); ++i) {
    const Argument& argument = plan.site.args[indexes[i]];
    bpf::operand& operand = spec.operands[i] = make_operand(argument, plan.site, word_size);
    if ((binding.type_info_args >> indexes[i] & 1) != 0) operand.text = bpf::TEXT_OF_TYPE_INFO;
    if (argument.length_index) {
      operand.length_operand =
          std::find(indexes.begin(), indexes.end(), *argument.length_index) - indexes.begin();
      if (plan.site.args[*argument.length_index].type.kind != Kind::integer ||
          operand.length_operand >= bpf::MAX_OPERANDS) {
        operand.source = bpf::SOURCE_NOWHERE;
      }
    }
    spec.has_text |= operand.text != bpf::TEXT_NONE;
  }
  return spec;
}

bpf::test make_test(const SitePlan& plan, std::size_t index) {
  const Test& given = plan.binding->tests[index];
  const bpf::field field = make_field(plan, given.field);
  bpf::test test{.low = given.low,
                 .span = given.span,
                 .field = {.source = field.source, .operand = field.operand},
                 .op = static_cast<std::uint8_t>(given.op),
                 .negate = given.negate};
  test.pattern_size = std::min(given.text.size(), sizeof test.pattern);
  std::memcpy(test.pattern, given.text.data(), test.pattern_size);
  return test;
}

bool needs_evaluator(const SitePlan& plan, const Question& question) {
  if (plan.binding->type_info_args != 0) return true;
  if (question.answer == Question::Answer::events) return false;
  return question.stack || field_type(plan.site, plan.binding->measure).kind == Kind::floating;
}

}  // namespace sdt::kernel
