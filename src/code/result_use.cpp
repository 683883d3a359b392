#include "code/result_use.h"

#include <algorithm>
#include <unordered_set>

namespace sdt {
namespace {

constexpr std::size_t kStepsAfterACall = 200;
constexpr std::size_t kMostCallersAsked = 64;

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

  [[nodiscard]] bool is_taken_by(const Instruction& call) const {
    const auto callee = program_.debug_info().prototype(call.target);
    const auto is_in_integer = [](const FormalParameter& each) {
      return !each.type.passings.empty() && each.type.passings[0].integers > 0 &&
             !each.is_optimised_out;
    };
    return callee &&
           std::any_of(callee->parameters.begin(), callee->parameters.end(), is_in_integer);
  }

  bool is_read_from(LinkAddr start, const Function& caller) {
    std::unordered_set<LinkAddr> seen;
    std::vector<LinkAddr> pending{start};
    while (!pending.empty() && seen.size() < kStepsAfterACall) {
      const LinkAddr address = pending.back();
      pending.pop_back();
      if (!caller.contains(address) || !seen.insert(address).second) continue;
      const auto instruction = program_.decode(address);
      if (!instruction) continue;
      const ResultUse use = program_.instructions().result_use(program_.file().bytes_from(address));
      if (use == ResultUse::reads) return true;
      if (instruction->flow == Flow::ret && passes_it_on(caller)) return true;
      // Where the result's register is also the first argument's, a callee may take it.
      const bool hands_on =
          instruction->is_call() || instruction->flow == Flow::indirect_jump ||
          (instruction->is_direct_jump() && !caller.contains(instruction->target));
      if (hands_on && program_.processor().carries_arguments(0) && is_taken_by(*instruction))
        return true;
      if (instruction->is_call() || use == ResultUse::overwrites) continue;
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
