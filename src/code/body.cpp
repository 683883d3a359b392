#include "code/body.h"

#include <fmt/format.h>

#include <algorithm>

namespace sdt {
namespace {

template <typename Instructions>
auto first_instruction_from(Instructions& instructions, LinkAddr address) {
  return std::partition_point(instructions.begin(), instructions.end(),
                              [&](const Instruction& i) { return i.address < address; });
}

}  // namespace

Body::Body(const Program& program, const Function& function)
    : graph_(program, function),
      jumps_(follow_indirect_jumps(graph_)),
      parts_(graph_.parts()),
      has_nested_(!program.functions().nested_in(function).empty()) {
  const auto by_address = [](const auto& a, const auto& b) { return a.address < b.address; };
  instructions_ = graph_.instructions();
  std::stable_sort(instructions_.begin(), instructions_.end(), by_address);
  for (Instruction& instruction : instructions_) {
    if (program.restartable().contain(instruction.address))
      instruction.hazard = Hazard::restartable;
  }
  for (const Function* part : parts_) {
    for (const LinkAddr address :
         program.instructions().inseparable(program.file(), part->start, part->end())) {
      const auto found = first_instruction_from(instructions_, address);
      if (found != instructions_.end() && found->address == address)
        found->hazard = Hazard::inseparable;
    }
  }
  mark_data_reads();
}

// Whatever control flow says, a breakpoint in bytes that are loaded would change a result. Data
// may also hide behind a branch that is always taken, or a call that never returns.
void Body::mark_data_reads() {
  for (const Instruction& user : graph_.instructions()) {
    if (user.reference == Reference::none || !graph_.contains(user.target)) continue;
    auto data = first_instruction_from(instructions_, user.target);
    if (user.reference == Reference::memory) {
      const Program& program = graph_.program();
      const LinkAddr end = user.target + program.instructions().bytes_accessed(
                                             program.file().bytes_from(user.address));
      for (auto i = data; i != instructions_.end() && i->address < end; ++i) {
        i->hazard = Hazard::read_as_data;
      }
    }
    if (data == instructions_.begin() || data[-1].flow == Flow::next ||
        data[-1].end() != user.target) {
      continue;
    }
    for (; data != instructions_.end() && data[-1].end() == data->address && data[-1].may_go_on() &&
           !graph_.is_jump_target(data->address);
         ++data) {
      data->hazard = Hazard::read_as_data;
    }
  }
}

std::span<const Instruction> Body::instructions(const Function& part) const {
  return {first_instruction_from(instructions_, part.start),
          first_instruction_from(instructions_, part.end())};
}

const Instruction* Body::starting_at(LinkAddr address) const {
  const auto found = first_instruction_from(instructions_, address);
  return found != instructions_.end() && found->address == address ? &*found : nullptr;
}

bool Body::owns(LinkAddr address) const {
  if (!graph_.contains(address)) return false;
  const Function* inner = has_nested_ ? graph_.program().functions().containing(address) : nullptr;
  return inner == nullptr || std::find(parts_.begin(), parts_.end(), inner) != parts_.end();
}

JumpKind Body::kind_of(const Instruction& indirect_jump) const {
  const auto found = jumps_.find(indirect_jump.address);
  return found != jumps_.end() ? found->second : JumpKind::computed;
}

std::optional<std::string> Body::doubt() const {
  if (!graph_.dead_ends().empty()) {
    return fmt::format("the bytes at {} may not be code", place(graph_.dead_ends().front()));
  }
  if (graph_.calls_itself_inside()) return "it calls a subroutine inside itself";
  for (const auto& [address, kind] : jumps_) {
    if (kind == JumpKind::internal || starting_at(address)->reference != Reference::none) continue;
    if (!graph_.has_gaps()) break;
    return fmt::format("the targets of the jump at {} are not all known", place(address));
  }
  return std::nullopt;
}

std::string Body::place(LinkAddr address) const {
  const Function& function = graph_.function();
  return function.contains(address) ? fmt::format("+{:#x}", address - function.start)
                                    : fmt::format("{:#x}", raw(address));
}

}  // namespace sdt
