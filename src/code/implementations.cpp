#include "code/implementations.h"

#include <algorithm>
#include <set>

#include "code/body.h"

namespace sdt {
namespace {

class ResolverReader {
 public:
  explicit ResolverReader(const Program& program) : program_(program) {}

  Implementations read(const Function& resolver) {
    read_code(resolver, 0);
    if (chosen_.empty()) {
      for (const LinkAddr table : data_) read_table(table);
    }
    chosen_.erase(&resolver);
    return {{chosen_.begin(), chosen_.end()}, may_be_elsewhere_};
  }

 private:
  void read_code(const Function& function, int depth) {
    if (depth > 2 || !read_.insert(&function).second) return;
    const Body body(program_, function);
    std::vector<const Function*> helpers;
    for (const Instruction& instruction : body.graph().instructions()) {
      if (instruction.flow == Flow::next) {
        read_operands(body.graph(), instruction);
      } else if (instruction.is_call() || instruction.is_direct_jump()) {
        if (body.graph().contains(instruction.target)) continue;
        const std::string_view import = program_.imported_name(instruction);
        may_be_elsewhere_ |= import == "dlsym" || import == "dlvsym" ||
                             (instruction.flow == Flow::indirect_call && import.empty());
        helpers.push_back(program_.functions().starting_at(instruction.target));
      }
    }
    // Unoptimised, a resolver may leave the choice to a helper.
    if (!chosen_.empty()) return;
    for (const Function* helper : helpers) {
      if (helper != nullptr) read_code(*helper, depth + 1);
    }
  }

  void read_operands(const FlowGraph& graph, const Instruction& instruction) {
    for (const auto& [target, how] : graph.referenced_by(instruction))
      how == Reference::address ? take_address(target) : void(take_pointer(target));
  }

  void take_address(LinkAddr address) {
    if (const Function* function = program_.functions().starting_at(address)) {
      chosen_.insert(function);
    } else if (program_.functions().containing(address) == nullptr) {
      data_.push_back(address);
    }
  }

  bool take_pointer(LinkAddr slot) {
    const auto target = program_.pointers().target(slot);
    const Function* function = target ? program_.functions().starting_at(*target) : nullptr;
    if (function != nullptr) chosen_.insert(function);
    return function != nullptr;
  }

  void read_table(LinkAddr slot) {
    while (take_pointer(slot)) slot = slot + 8;
  }

  const Program& program_;
  std::set<const Function*> chosen_;
  std::set<const Function*> read_;
  std::vector<LinkAddr> data_;
  bool may_be_elsewhere_ = false;
};

}  // namespace

Implementations find_implementations(const Program& program, const Function& resolver) {
  return ResolverReader(program).read(resolver);
}

}  // namespace sdt
