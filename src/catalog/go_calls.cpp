#include "catalog/go_calls.h"

#include <algorithm>

namespace sdt {
namespace {

struct GoRegisters {
  const Processor* processor;
  unsigned integers = 0;
  unsigned floats = 0;

  // Null once there is none left.
  Formula take(bool is_float) {
    if (is_float)
      return floats < processor->go_float_registers
                 ? processor->register_value(processor->first_vector + floats++)
                 : Formula{};
    return integers < processor->go_registers.size()
               ? processor->register_value(processor->go_registers[integers++])
               : Formula{};
  }

  // Each number in it gets a register of its own. False if it must go on the stack.
  bool assign(const DataType& type, std::uint64_t offset, int depth,
              std::vector<ValuePiece>& pieces) {
    const std::uint64_t size = type.size().value_or(0);
    if (depth > 32 || type.count > 1) return false;
    if (type.form == DataType::Form::array)
      return type.count == 0 ||
             (type.target() && assign(*type.target(), offset, depth + 1, pieces));
    if (type.form == DataType::Form::record) {
      const auto members = type.members();
      return std::all_of(members.begin(), members.end(), [&](const DataType::Member& each) {
        return assign(*each.type, offset + each.bit_offset.value_or(0) / 8, depth + 1, pieces);
      });
    }
    const bool is_complex = type.name.starts_with("complex");
    for (int half = 0; half < (is_complex ? 2 : 1); ++half) {
      const Formula held = take(is_complex || type.scalar.kind == Kind::floating);
      if (!held) return false;
      pieces.push_back({held, false, offset + half * size / 2, is_complex ? size / 2 : size});
    }
    return true;
  }
};

std::uint64_t go_alignment(const DataType& type, int depth) {
  if (depth > 32) return 8;
  if (type.form == DataType::Form::array && type.target())
    return go_alignment(*type.target(), depth + 1);
  if (type.form != DataType::Form::record) {
    return type.name == "complex64" ? 4 : std::clamp<std::uint64_t>(type.size().value_or(8), 1, 8);
  }
  std::uint64_t most = 1;
  for (const DataType::Member& member : type.members()) {
    if (most < 8) most = std::max(most, go_alignment(*member.type, depth + 1));
  }
  return most;
}

}  // namespace

std::vector<TypedValue> place_go_values(const Processor& processor,
                                        const std::vector<TypeRef>& types, bool has_stack) {
  std::vector<TypedValue> values;
  GoRegisters registers{&processor};
  std::uint64_t stack = 0;
  for (const TypeRef& type : types) {
    TypedValue& value = values.emplace_back(TypedValue{type});
    if (GoRegisters tried = registers; tried.assign(*type, 0, 0, value.pieces)) {
      registers = tried;
      continue;
    }
    const std::uint64_t alignment = go_alignment(*type, 0);
    stack = (stack + alignment - 1) / alignment * alignment;
    value =
        value_in_memory(type, has_stack ? plus(processor.register_value(processor.stack_pointer),
                                               static_cast<std::int64_t>(8 + stack))
                                        : unavailable("it is too large for Go's registers"));
    stack += type->size().value_or(0);
  }
  return values;
}

std::vector<Argument> place_go_signature(const Processor& processor, const Signature& signature) {
  std::vector<Argument> args;
  GoRegisters registers{&processor};
  for (std::size_t i = 0; i < signature.size(); ++i) {
    const Type type = signature[i].type.value_or(kSignedWord);
    const bool has_own_length =
        i + 1 < signature.size() && names_length_of(signature[i + 1].name, signature[i].name);
    Formula held = registers.take(type.kind == Kind::floating);
    if (type.kind == Kind::string && !has_own_length) {
      const Formula length = registers.take(false);
      held = held && length ? text_at(held, length, type) : Formula{};
    }
    Argument& argument = args.emplace_back(Argument{.name = signature[i].name, .type = type});
    if (!held) {
      registers.integers = processor.go_registers.size();
      argument.location =
          Unavailable{"it does not fit Go's registers, and only DWARF would place it"};
    } else if (held->op == FormulaNode::Op::vector_register) {
      argument.location = Unavailable{
          "it is in a floating-point register, which a probe cannot read", held->number};
    } else {
      argument.location = location_of(held);
    }
  }
  return args;
}

}  // namespace sdt
