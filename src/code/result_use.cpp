#include "code/result_use.h"

#include <algorithm>
#include <unordered_set>

#include "code/operands.h"

namespace sdt {
namespace {

constexpr std::size_t kStepsAfterACall = 200;
constexpr std::size_t kMostCallersAsked = 64;

bool reads_result_register(const Operation& operation) {
  const auto& operands = operation.operands;
  const ZydisMnemonic mnemonic = operation.mnemonic();
  // Clang aligns the stack with `push %rax`.
  if (mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_PUSH) return false;
  if ((mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SBB) &&
      whole_register(operands[0]) == whole_register(operands[1])) {
    return false;
  }
  const auto all = operation.all_operands();
  return std::any_of(all.begin(), all.end(), [](const ZydisDecodedOperand& operand) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      return whole_register(operand.mem.base) == ZYDIS_REGISTER_RAX ||
             whole_register(operand.mem.index) == ZYDIS_REGISTER_RAX;
    }
    return whole_register(operand) == ZYDIS_REGISTER_RAX &&
           operand.actions != ZYDIS_OPERAND_ACTION_WRITE;
  });
}

class ResultFollower {
 public:
  explicit ResultFollower(const Program& program) : program_(program) {}

  bool is_used(const Function& function) {
    if (!function.names.empty() && !function.names.front().is_local) return true;
    if (asked_.size() >= kMostCallersAsked || !asked_.insert(&function).second) return false;
    const std::vector<LinkAddr> sources = program_.branches_to(function);
    // Only a pointer leads to it, so the compiler could not change it.
    if (sources.empty()) return true;
    return std::any_of(sources.begin(), sources.end(), [&](LinkAddr source) {
      const Function* caller = program_.functions().containing(source);
      const auto branch = program_.decode(source);
      if (caller == nullptr || !branch) return false;
      return branch->is_call() ? is_read_from(branch->end(), *caller) : passes_it_on(*caller);
    });
  }

 private:
  bool passes_it_on(const Function& caller) {
    const auto prototype = program_.debug_info().prototype(caller.start);
    if (!prototype || !prototype->result) return false;
    const auto& passings = prototype->result->passings;
    return passings.size() == 1 && passings[0].integers > 0 && is_used(caller);
  }

  bool is_read_from(LinkAddr start, const Function& caller) {
    std::unordered_set<LinkAddr> seen;
    std::vector<LinkAddr> pending{start};
    while (!pending.empty() && seen.size() < kStepsAfterACall) {
      const LinkAddr address = pending.back();
      pending.pop_back();
      if (!caller.contains(address) || !seen.insert(address).second) continue;
      const auto instruction = program_.decode(address);
      const auto operation = decode_operation(program_.file().bytes_from(address));
      if (!instruction || !operation) continue;
      if (reads_result_register(*operation)) return true;
      if (instruction->flow == Flow::ret && passes_it_on(caller)) return true;
      if (instruction->is_call() || operation->writes(ZYDIS_REGISTER_RAX)) continue;
      if (instruction->is_direct_jump()) pending.push_back(instruction->target);
      if (instruction->may_go_on()) pending.push_back(instruction->end());
    }
    return false;
  }

  const Program& program_;
  std::unordered_set<const Function*> asked_;
};

}  // namespace

bool is_result_used(const Program& program, const Function& function) {
  return ResultFollower(program).is_used(function);
}

}  // namespace sdt
