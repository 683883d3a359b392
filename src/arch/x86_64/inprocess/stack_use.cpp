#include "arch/x86_64/inprocess/stack_use.h"

#include <algorithm>
#include <set>

#include "arch/x86_64/code/decoding.h"
#include "arch/x86_64/code/operands.h"

namespace sdt::inprocess {
namespace {

constexpr std::int64_t kRedZone = 128;
constexpr std::size_t kMostInstructionsAhead = 256;

bool is_below_red_zone(const Argument& argument) {
  const auto* in_memory = std::get_if<InMemory>(&argument.location);
  const Address* address = in_memory != nullptr ? &in_memory->address : nullptr;
  return address != nullptr && address->base && address->base->name == "sp" && !address->index &&
         address->displacement < -kRedZone;
}

// An `or` or `test` there only probes for the end of the stack.
bool reads_below_red_zone(const Operation& operation) {
  const auto operands = operation.all_operands();
  return operation.mnemonic() != ZYDIS_MNEMONIC_OR && operation.mnemonic() != ZYDIS_MNEMONIC_TEST &&
         std::any_of(operands.begin(), operands.end(), [](const ZydisDecodedOperand& operand) {
           return operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
                  (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0 &&
                  operand.mem.base == ZYDIS_REGISTER_RSP &&
                  operand.mem.index == ZYDIS_REGISTER_NONE && operand.mem.disp.value < -kRedZone;
         });
}

// Then the program itself takes what lies below the stack pointer to be free.
bool grows_the_stack(const Operation& operation) {
  const ZydisInstructionCategory category = operation.instruction.meta.category;
  return category == ZYDIS_CATEGORY_PUSH || category == ZYDIS_CATEGORY_CALL;
}

// Whether it puts a new value in the stack pointer, rather than move it along.
bool replaces_stack_pointer(const Operation& operation) {
  const auto names_it = [&](std::size_t index) {
    const ZydisDecodedOperand& operand = operation.operands[index];
    return index < operation.instruction.operand_count_visible &&
           whole_register(operand) == ZYDIS_REGISTER_RSP &&
           (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  };
  if (!names_it(0) && !names_it(1)) return false;
  switch (operation.mnemonic()) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_AND:
      return operation.instruction.operand_width != 64;
    case ZYDIS_MNEMONIC_LEA:
      return operation.operands[1].mem.base != ZYDIS_REGISTER_RSP;
    default:
      return true;
  }
}

// A register, or with an offset the word there.
struct Holder {
  ZydisRegister base = ZYDIS_REGISTER_RSP;
  std::optional<std::int64_t> offset;
  auto operator<=>(const Holder&) const = default;
};

std::optional<Holder> holder_of(const ZydisDecodedOperand& operand) {
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return Holder{whole_register(operand)};
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) return std::nullopt;
  if (operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) return Holder{operand.mem.base};
  if (operand.mem.base != ZYDIS_REGISTER_RBP) return std::nullopt;  // not in the frame
  return Holder{operand.mem.base, operand.mem.disp.value};
}

struct Ahead {
  bool reads_below_red_zone = false;
  bool replaces_stack_pointer = false;
  bool leaves_frame = false;  // which replaces it too, as ordinary functions do
};

// What the program does after `marker`, before it next uses the stack as one.
Ahead look_ahead(const ElfFile& file, LinkAddr marker) {
  Ahead ahead;
  std::set<LinkAddr> seen;
  for (std::vector<LinkAddr> open{marker}; !open.empty() && seen.size() < kMostInstructionsAhead;) {
    const LinkAddr address = open.back();
    open.pop_back();
    if (!seen.insert(address).second) continue;
    const Bytes code = file.bytes_from(address);
    const auto instruction = decode_instruction(code, address);
    const auto operation = decode_operation(code);
    if (!instruction || !operation || grows_the_stack(*operation)) continue;
    ahead.reads_below_red_zone |= reads_below_red_zone(*operation);
    const bool is_leave = operation->mnemonic() == ZYDIS_MNEMONIC_LEAVE;
    if (is_leave || replaces_stack_pointer(*operation)) {
      const bool leaves_frame =
          is_leave || holder_of(operation->operands[1]) == Holder{ZYDIS_REGISTER_RBP};
      (leaves_frame ? ahead.leaves_frame : ahead.replaces_stack_pointer) = true;
      continue;
    }
    if (instruction->is_direct_jump()) open.push_back(instruction->target);
    if (instruction->may_go_on()) open.push_back(instruction->end());
  }
  return ahead;
}

// Where the value that `holder` has after `operation` was before it, give or take some arithmetic.
// None if it comes from nowhere that the stack pointer could have been kept.
std::optional<Holder> earlier_holder(const Operation& operation, const Holder& holder) {
  const bool is_written = holder.offset ? operation.mnemonic() == ZYDIS_MNEMONIC_MOV &&
                                              holder_of(operation.operands[0]) == holder
                          : holder == Holder{} ? replaces_stack_pointer(operation)
                                               : operation.writes(holder.base);
  if (!is_written) return holder;
  if (operation.instruction.operand_width != 64) return std::nullopt;
  switch (operation.mnemonic()) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_AND:
      return holder;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_LEA:
      return holder_of(operation.operands[1]);
    default:
      return std::nullopt;
  }
}

// Whether the stack pointer may hold a foreign value at `marker`, which has not served as a stack
// since. Compilers replace it too, for arrays of variable size, but with a value made of its own.
bool follows_foreign_value(const FlowGraph& graph, LinkAddr marker) {
  using Step = std::pair<LinkAddr, Holder>;
  std::set<Step> seen;
  for (std::vector<Step> open{{marker, {}}}; !open.empty();) {
    const auto [address, holder] = open.back();
    open.pop_back();
    if (!seen.emplace(address, holder).second) continue;
    const bool is_in_place = holder == Holder{};
    if (address == graph.function().start && !is_in_place) return true;
    for (const Instruction* before : graph.predecessors(address)) {
      const auto operation = decode_operation(graph.program().file().bytes_from(before->address));
      if (!operation || (is_in_place && grows_the_stack(*operation))) continue;
      const auto earlier = earlier_holder(*operation, holder);
      if (!earlier) return true;
      if (is_in_place || earlier != Holder{}) open.emplace_back(before->address, *earlier);
    }
  }
  return false;
}

}  // namespace

std::optional<std::string> stack_problem(const CodeMap& code, const Site& marker) {
  const Ahead ahead = look_ahead(code.file(), marker.address);
  if (ahead.reads_below_red_zone ||
      std::any_of(marker.args.begin(), marker.args.end(), is_below_red_zone)) {
    return "the program keeps data below the red zone there, which a stub would overwrite; the "
           "kernel engine can trace it";
  }
  if (!ahead.replaces_stack_pointer && !ahead.leaves_frame) return std::nullopt;
  const Body* body = code.body_at(marker.address);
  const bool is_known = body != nullptr && body->starting_at(marker.address) != nullptr;
  if (is_known ? !follows_foreign_value(body->graph(), marker.address)
               : !ahead.replaces_stack_pointer) {
    return std::nullopt;
  }
  return "the stack pointer may not point at a stack there, and a stub needs one; the kernel "
         "engine can trace it";
}

}  // namespace sdt::inprocess
