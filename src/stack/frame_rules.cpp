#include "stack/frame_rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>
#include <cstring>
#include <memory>

#include "host_cpu.h"

namespace sdt {
namespace {

using Word = std::optional<std::uint64_t>;

// i386 numbers ax cx dx bx sp bp si di ip; this is where a snapshot has each.
constexpr std::array<std::size_t, 9> kPlacesOfI386 = {0, 2, 1, 3, 7, 6, 4, 5, 16};

Word binary_operation(std::uint8_t atom, std::uint64_t left, std::uint64_t right) {
  switch (atom) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_or:
      return left | right;
    case DW_OP_shl:
      return left << right % 64;
    case DW_OP_shr:
      return left >> right % 64;
    case DW_OP_ge:
      return static_cast<std::int64_t>(left) >= static_cast<std::int64_t>(right) ? 1 : 0;
    default:
      return {};
  }
}

// The DWARF operations that compilers, linkers and C libraries use in call frame information.
class ExpressionRunner {
 public:
  ExpressionRunner(const FrameRegisters& state, std::uint64_t frame_address)
      : state_(state), frame_address_(frame_address) {}

  Word run(const FrameRules::Expression& expression) {
    depth_ = 0;
    for (const auto& operation : expression) {
      const Word result = apply(operation);
      if (!result || depth_ == stack_.size()) return {};
      stack_[depth_++] = extend(*result, state_.word_size, false);
    }
    return pop();
  }

  // A register's new value. Unless the expression says that it gives a value, it gives an address.
  Word run_location(const FrameRules::Expression& expression) {
    const Word result = run(expression);
    if (!result) return result;
    const std::uint8_t last = expression.back().atom;
    if (last == DW_OP_stack_value || last == DW_OP_regx) return result;
    return state_.word_at(*result);
  }

 private:
  Word pop() { return depth_ > 0 ? Word(stack_[--depth_]) : Word(); }

  [[nodiscard]] Word register_plus(std::uint64_t number, std::uint64_t offset) const {
    return number < state_.registers.size() ? Word(state_.registers[number] + offset) : Word();
  }

  Word apply(const FrameRules::Operation& operation) {
    const std::uint8_t atom = operation.atom;
    if (atom == DW_OP_call_frame_cfa) return frame_address_;
    if (atom == DW_OP_bregx) return register_plus(operation.first, operation.second);
    if (atom == DW_OP_regx) return register_plus(operation.first, 0);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
      return register_plus(atom - DW_OP_breg0, operation.first);
    }
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return atom - DW_OP_lit0;
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return operation.first;

    const Word top = pop();
    if (!top || atom == DW_OP_stack_value) return top;
    if (atom == DW_OP_plus_uconst) return *top + operation.first;
    if (atom == DW_OP_deref) return state_.word_at(*top);
    if (atom == DW_OP_drop) return pop();
    const Word below = pop();
    return below ? binary_operation(atom, *below, *top) : Word();
  }

  const FrameRegisters& state_;
  std::uint64_t frame_address_;
  std::array<std::uint64_t, 8> stack_{};
  std::size_t depth_ = 0;
};

FrameRules::Expression copy_expression(const Dwarf_Op* operations, std::size_t count) {
  FrameRules::Expression expression;
  for (const Dwarf_Op& operation : std::span(operations, count)) {
    expression.push_back({operation.atom, operation.number, operation.number2});
  }
  return expression;
}

}  // namespace

FrameRegisters::FrameRegisters(const StackSnapshot& snapshot, std::uint8_t size)
    : word_size(size), registers(snapshot.registers), bytes_(snapshot.bytes) {
  for (std::size_t i = 0; word_size == 4 && i < kPlacesOfI386.size(); ++i) {
    registers[i] = extend(snapshot.registers[kPlacesOfI386[i]], 4, false);
  }
  start_ = sp();
}

Word FrameRegisters::word_at(std::uint64_t address) const {
  const std::uint64_t offset = address - start_;
  if (offset >= bytes_.size() || bytes_.size() - offset < word_size) return {};
  std::uint64_t word = 0;
  std::memcpy(&word, &bytes_[offset], word_size == 8 ? 8 : 4);
  return word;
}

std::optional<FrameRules> FrameRules::find(Dwarf_CFI* cfi, LinkAddr address,
                                           std::uint8_t word_size) {
  Dwarf_Frame* found = nullptr;
  if (cfi == nullptr || dwarf_cfi_addrframe(cfi, raw(address), &found) != 0) return {};
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found, &std::free);

  FrameRules rules;
  const int return_column = dwarf_frame_info(frame.get(), nullptr, nullptr, &rules.is_signal_frame);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  const std::size_t pc_register = word_size == 8 ? HIT_SITE_ADDRESS : 8;
  // Assembly may keep its return address in any register.
  const bool is_usual = HIT_HAS_LINK_REGISTER ? return_column < HIT_STACK_POINTER
                                              : return_column == static_cast<int>(pc_register);
  if (return_column < 0 || !is_usual) return {};
  if (dwarf_frame_cfa(frame.get(), &operations, &count) != 0 || count > kLongestExpression)
    return {};
  rules.frame_address = copy_expression(operations, count);
  int last_column = return_column;
  if constexpr (HIT_HAS_LINK_REGISTER) last_column = std::max<int>(last_column, HIT_LINK_REGISTER);
  for (int number = 0; number <= last_column; ++number) {
    Dwarf_Op room[3];
    if (dwarf_frame_register(frame.get(), number, room, &operations, &count) != 0 ||
        count > kLongestExpression)
      return {};
    if (count > 0) {
      rules.saved.push_back({static_cast<std::size_t>(number), copy_expression(operations, count)});
    }
    if (number != return_column || (count > 0 && !HIT_HAS_LINK_REGISTER)) continue;
    // libdw tells a register that keeps its value from one that has none by a null pointer.
    rules.is_outermost = count == 0 && (operations != nullptr || !HIT_HAS_LINK_REGISTER);
    if (rules.is_outermost) continue;
    rules.saved.push_back(
        {pc_register, count > 0 ? copy_expression(operations, count)
                                : Expression{{DW_OP_regx, static_cast<std::uint64_t>(number)}}});
  }
  return rules;
}

FrameRules FrameRules::by_frame_pointer(std::uint8_t word_size, std::uint64_t frame_size) {
  const std::size_t bp = word_size == 8 ? HIT_FRAME_POINTER : 5;
  const std::size_t pc = word_size == 8 ? HIT_SITE_ADDRESS : 8;
  return {.frame_address = {{DW_OP_bregx, bp, frame_size}},
          .saved = {{bp, {{DW_OP_bregx, bp, 0}}}, {pc, {{DW_OP_bregx, bp, word_size}}}}};
}

FrameRules FrameRules::without_frame() {
  return {.frame_address = {{DW_OP_bregx, HIT_STACK_POINTER}},
          .saved = {{HIT_SITE_ADDRESS, {{DW_OP_regx, HIT_LINK_REGISTER}}}}};
}

FrameRules FrameRules::of_signal(std::uint64_t registers_at) {
  FrameRules rules{.frame_address = {{DW_OP_bregx, HIT_STACK_POINTER}}, .is_signal_frame = true};
  for (std::size_t number = 0; number < kStackRegisterCount; ++number)
    rules.saved.push_back({number, {{DW_OP_bregx, HIT_STACK_POINTER, registers_at + 8 * number}}});
  return rules;
}

bool FrameRules::step(FrameRegisters& state) const {
  const Word address = ExpressionRunner(state, 0).run(frame_address);
  if (!address) return false;
  ExpressionRunner runner(state, *address);
  auto callers = state.registers;
  callers[state.sp_register()] = *address;
  for (const SavedRegister& entry : saved) {
    // In an epilogue, a register that has been popped already still has its rule, and its value.
    if (const Word value = runner.run_location(entry.location)) {
      callers[entry.number] = *value;
    } else if (entry.number == state.pc_register()) {
      return false;
    }
  }
  static const std::uint64_t kCodeAddressMask = host_code_address_mask();
  callers[state.pc_register()] &= kCodeAddressMask;
  state.registers = callers;
  return true;
}

}  // namespace sdt
