#include "dwarf/locations.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "arch/processor.h"
#include "dwarf/types.h"
#include "elf/variable_addresses.h"

namespace sdt {
namespace {

using Op = FormulaNode::Op;

constexpr std::size_t kLongestConstant = 256;

struct Infix {
  unsigned atom;
  unsigned op;
  bool swaps = false;
  bool negates = false;
};

constexpr Infix kDwarfInfixes[] = {
    {DW_OP_plus, SDT_OP_ADD},
    {DW_OP_minus, SDT_OP_SUBTRACT},
    {DW_OP_mul, SDT_OP_MULTIPLY},
    {DW_OP_div, SDT_OP_DIVIDE},
    {DW_OP_mod, SDT_OP_REMAINDER | SDT_OP_UNSIGNED},
    {DW_OP_and, SDT_OP_AND},
    {DW_OP_or, SDT_OP_OR},
    {DW_OP_xor, SDT_OP_XOR},
    {DW_OP_shl, SDT_OP_SHIFT_LEFT},
    {DW_OP_shr, SDT_OP_SHIFT_RIGHT | SDT_OP_UNSIGNED},
    {DW_OP_shra, SDT_OP_SHIFT_RIGHT},
    {DW_OP_eq, SDT_OP_EQUAL},
    {DW_OP_ne, SDT_OP_EQUAL, false, true},
    {DW_OP_lt, SDT_OP_LESS},
    {DW_OP_gt, SDT_OP_LESS, true},
    {DW_OP_le, SDT_OP_LESS, true, true},
    {DW_OP_ge, SDT_OP_LESS, false, true},
};

void add_bytes(Dwarf_Block block, std::uint64_t offset, std::vector<ValuePiece>& pieces) {
  ByteReader reader({block.data, std::min<std::size_t>(block.length, kLongestConstant)});
  while (!reader.at_end()) {
    const std::size_t size = std::min<std::size_t>(reader.rest().size(), 8);
    const std::uint64_t at = offset + reader.position();
    pieces.push_back({constant(reader.number(size)), false, at, size});
  }
}

// Runs an expression on formulas in place of numbers.
class Interpreter {
 public:
  Interpreter(Dwarf_Attribute& attribute, const CodeContext& context)
      : attribute_(attribute), context_(context) {}

  std::vector<ValuePiece> run(std::span<const Dwarf_Op> steps) {
    for (const Dwarf_Op& step : steps) {
      if (step.atom == DW_OP_piece) {
        end_piece(step.number);
      } else if (step.atom == DW_OP_bit_piece) {
        if (step.number % 8 != 0) return {{unavailable("it is spread over single bits")}};
        if (step.number2 != 0) fault_ = "it is spread over single bits";
        end_piece(step.number / 8);
      } else if (fault_.empty() && !push_operand(step) && !rearrange(step) && !compute(step)) {
        fault_ = step.atom == DW_OP_implicit_pointer || step.atom == DW_OP_GNU_implicit_pointer
                     ? "it points at a value that is not in memory here"
                     : fmt::format("its DWARF has the operation {:#x}, which a probe cannot do",
                                   step.atom);
      }
    }
    end_piece(ValuePiece::kToTheEnd);
    return std::move(pieces_);
  }

 private:
  struct Entry {
    Formula formula;
    std::optional<Type> type;  // none for DWARF's generic one
  };

  void push(Formula formula, std::optional<Type> type = {}) {
    stack_.push_back({std::move(formula), type});
  }

  Entry pop() {
    if (stack_.empty()) return {unavailable("its DWARF is damaged")};
    Entry top = std::move(stack_.back());
    stack_.pop_back();
    return top;
  }

  void end_piece(std::uint64_t size) {
    if (!fault_.empty()) {
      pieces_.push_back({unavailable(fault_), true, offset_, size});
    } else if (bytes_) {
      add_bytes(*bytes_, offset_, pieces_);
    } else if (!stack_.empty()) {
      pieces_.push_back({pop().formula, !is_value_, offset_,
                         is_value_ ? std::min<std::uint64_t>(size, 8) : size});
    }
    offset_ += size;
    stack_.clear();
    fault_.clear();
    bytes_.reset();
    is_value_ = false;
  }

  // None for the generic type.
  std::optional<Type> type_in(const Dwarf_Op& step) {
    Dwarf_Die die;
    const bool converts = step.atom == DW_OP_convert || step.atom == DW_OP_GNU_convert;
    if (converts && step.number == 0) return std::nullopt;
    const PassedType read = dwarf_getlocation_die(&attribute_, &step, &die) == 0
                                ? scalar_reading(processor_, die)
                                : PassedType{};
    if (!read.shown_as || read.encoding != Encoding::plain) {
      fault_ = "it is worked out in a kind of number that a probe does not have";
    }
    return read.shown_as;
  }

  std::optional<std::uint64_t> indexed_number(const Dwarf_Op& step) {
    Dwarf_Attribute entry;
    Dwarf_Word number = 0;
    const bool is_read =
        dwarf_getlocation_attr(&attribute_, &step, &entry) == 0 &&
        (dwarf_formaddr(&entry, &number) == 0 || dwarf_formudata(&entry, &number) == 0);
    return is_read ? std::optional(number) : std::nullopt;
  }

  Formula address_in_module(std::optional<std::uint64_t> address) const {
    if (address.value_or(0) == 0) return unavailable("the linker has dropped it");
    return variable_address(context_.file, LinkAddr{address.value_or(0)});
  }

  Formula entry_value(const Dwarf_Op& step) {
    Dwarf_Attribute block;
    Dwarf_Op* inner = nullptr;
    std::size_t length = 0;
    if (dwarf_getlocation_attr(&attribute_, &step, &block) != 0 ||
        dwarf_getlocation(&block, &inner, &length) != 0 || length != 1 ||
        inner->atom < DW_OP_reg0 || inner->atom > DW_OP_reg15) {
      return unavailable("it is optimised out here");
    }
    const std::uint64_t number = inner->atom - DW_OP_reg0;
    if (context_.is_function_start) return processor_.register_value(number);
    return make_formula({.op = Op::entry_register,
                         .type = kWord,
                         .left = plus(context_.call_frame, -processor_.return_address_size),
                         .number = number,
                         .failure = "the call began before tracing did"});
  }

  bool push_operand(const Dwarf_Op& step) {
    const unsigned atom = step.atom;
    const auto offset = static_cast<std::int64_t>(step.number);
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
      push(constant(atom - DW_OP_lit0));
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
      push(constant(step.number));
    } else if ((atom >= DW_OP_reg0 && atom <= DW_OP_reg31) || atom == DW_OP_regx) {
      push(processor_.register_value(atom == DW_OP_regx ? step.number : atom - DW_OP_reg0));
      is_value_ = true;
    } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
      push(plus(processor_.register_value(atom - DW_OP_breg0), offset));
    } else if (atom == DW_OP_bregx) {
      push(plus(processor_.register_value(step.number), static_cast<std::int64_t>(step.number2)));
    } else if (atom == DW_OP_regval_type || atom == DW_OP_GNU_regval_type) {
      const auto type = type_in(step);
      push(convert(processor_.register_value(step.number), type.value_or(kWord)), type);
    } else if (atom == DW_OP_fbreg) {
      push(plus(context_.frame_base, offset));
    } else if (atom == DW_OP_call_frame_cfa) {
      push(context_.call_frame);
    } else if (atom == DW_OP_addr) {
      push(address_in_module(step.number));
    } else if (atom == DW_OP_addrx || atom == DW_OP_GNU_addr_index) {
      push(address_in_module(indexed_number(step)));
    } else if (atom == DW_OP_constx || atom == DW_OP_GNU_const_index) {
      const auto number = indexed_number(step);
      push(number ? constant(*number) : unavailable("its DWARF is damaged"));
    } else if (atom == DW_OP_entry_value || atom == DW_OP_GNU_entry_value) {
      push(entry_value(step));
    } else if (atom == DW_OP_GNU_parameter_ref || atom == DW_OP_GNU_uninit) {
      fault_ = "it is optimised out here";
    } else if (atom == DW_OP_implicit_value) {
      return dwarf_getlocation_implicit_value(&attribute_, &step, &bytes_.emplace()) == 0;
    } else {
      return false;
    }
    return true;
  }

  bool rearrange(const Dwarf_Op& step) {
    const std::size_t size = stack_.size();
    const std::uint64_t depth = step.atom == DW_OP_pick   ? step.number
                                : step.atom == DW_OP_over ? 1
                                                          : 0;
    if ((step.atom == DW_OP_dup || step.atom == DW_OP_over || step.atom == DW_OP_pick) &&
        depth < size) {
      stack_.push_back(stack_[size - 1 - depth]);
    } else if (step.atom == DW_OP_drop) {
      pop();
    } else if (step.atom == DW_OP_swap && size >= 2) {
      std::swap(stack_[size - 1], stack_[size - 2]);
    } else if (step.atom == DW_OP_rot && size >= 3) {
      std::rotate(stack_.end() - 3, stack_.end() - 1, stack_.end());
    } else if (step.atom == DW_OP_stack_value) {
      is_value_ = true;
    } else {
      return step.atom == DW_OP_nop;
    }
    return true;
  }

  void combine(const Infix& infix, Entry left, Entry right) {
    if (infix.swaps) std::swap(left, right);
    const Type type = left.type.value_or(kSignedWord);
    if (type.kind == Kind::floating) fault_ = "it is worked out in floating point";
    unsigned op = infix.op;
    if (left.type && (op == SDT_OP_DIVIDE || op == SDT_OP_LESS || infix.atom == DW_OP_mod)) {
      op = (op & ~SDT_OP_UNSIGNED) | (type.is_signed ? 0 : SDT_OP_UNSIGNED);
    }
    if (infix.atom == DW_OP_shr) left.formula = convert(left.formula, {.size = type.size});
    const Formula result = operate(op, left.formula, right.formula);
    if (infix.op == SDT_OP_EQUAL || infix.op == SDT_OP_LESS) {
      return push(infix.negates ? is_zero(result) : result);
    }
    push(left.type ? convert(result, type) : result, left.type);
  }

  bool compute(const Dwarf_Op& step) {
    constexpr const char* kUnreadable = "its memory cannot be read";
    const auto* infix = std::find_if(std::begin(kDwarfInfixes), std::end(kDwarfInfixes),
                                     [&](const Infix& each) { return each.atom == step.atom; });
    const Entry top = pop();
    if (infix != std::end(kDwarfInfixes)) {
      combine(*infix, pop(), top);
    } else if (step.atom == DW_OP_plus_uconst && !top.type) {
      push(plus(top.formula, static_cast<std::int64_t>(step.number)));
    } else if (step.atom == DW_OP_neg) {
      combine({DW_OP_minus, SDT_OP_SUBTRACT}, {constant(0), top.type}, top);
    } else if (step.atom == DW_OP_not) {
      combine({DW_OP_xor, SDT_OP_XOR}, top, {constant(UINT64_MAX)});
    } else if (step.atom == DW_OP_deref || (step.atom == DW_OP_deref_size && step.number <= 8)) {
      const auto size = static_cast<std::uint8_t>(step.atom == DW_OP_deref ? 8 : step.number);
      push(load(top.formula, {.size = size}, kUnreadable));
    } else if (step.atom == DW_OP_deref_type || step.atom == DW_OP_GNU_deref_type) {
      const auto type = type_in(step);
      push(load(top.formula, type.value_or(kWord), kUnreadable), type);
    } else if (step.atom == DW_OP_convert || step.atom == DW_OP_GNU_convert) {
      const auto type = type_in(step);
      if (type.value_or(kWord).kind == Kind::floating ||
          top.type.value_or(kWord).kind == Kind::floating) {
        fault_ = "it is worked out in floating point";
      }
      push(convert(top.formula, type.value_or(kWord)), type);
    } else if (step.atom == DW_OP_form_tls_address || step.atom == DW_OP_GNU_push_tls_address) {
      const auto offset = as_constant(top.formula);
      push(offset ? thread_local_address(context_.file, *offset)
                  : unavailable("its DWARF is damaged"));
    } else {
      return false;
    }
    return true;
  }

  Dwarf_Attribute& attribute_;
  const CodeContext& context_;
  const Processor& processor_ = processor_of(context_.file.machine());
  std::vector<ValuePiece> pieces_;
  std::uint64_t offset_ = 0;
  // Of the piece that is being described.
  std::vector<Entry> stack_;
  bool is_value_ = false;
  std::optional<Dwarf_Block> bytes_;
  std::string fault_;
};

}  // namespace

std::vector<ValuePiece> locate(Dwarf_Attribute location, const CodeContext& context) {
  Dwarf_Op* steps = nullptr;
  std::size_t length = 0;
  // Go writes a form that DWARF 4 no longer allows, and libdw refuses. The bytes are the same.
  if (location.form == DW_FORM_block1 && *location.valp < 0x80) location.form = DW_FORM_exprloc;
  if (dwarf_getlocation_addr(&location, raw(context.address), &steps, &length, 1) != 1) return {};
  return Interpreter(location, context).run({steps, length});
}

std::vector<ValuePiece> constant_pieces(Dwarf_Attribute value) {
  std::vector<ValuePiece> pieces;
  if (Dwarf_Word number = 0; dwarf_formudata(&value, &number) == 0) {
    pieces.push_back({.formula = constant(number), .size = 8});
  } else if (Dwarf_Block block; dwarf_formblock(&value, &block) == 0) {
    add_bytes(block, 0, pieces);
  }
  return pieces;
}

}  // namespace sdt
