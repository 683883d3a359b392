#include "code/flow_graph.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace sdt {
namespace {

bool lists_address(const std::vector<LinkAddr>& addresses, LinkAddr address) {
  return std::find(addresses.begin(), addresses.end(), address) != addresses.end();
}

LinkAddr pop_address(std::vector<LinkAddr>& addresses) {
  const LinkAddr last = addresses.back();
  addresses.pop_back();
  return last;
}

// `jz a; jnz b` never goes on.
bool completes_branch_pair(const Instruction& first, const Instruction& second) {
  return first.condition != Condition::always && opposite(first.condition) == second.condition;
}

}  // namespace

FlowGraph::FlowGraph(const Program& program, const Function& function) : program_(program) {
  instructions_.reserve(std::min(function.size / 4 + 1, kMostInstructions));
  adopt(function);
}

void FlowGraph::adopt(const Function& part) {
  add_part(part);
  drain();
}

void FlowGraph::follow(LinkAddr address) {
  roots_.push_back(address);
  certain_.push_back(address);
  drain();
}

void FlowGraph::follow_jump(LinkAddr source, LinkAddr target) {
  std::vector<LinkAddr>& sources = jump_sources_[target];
  if (!lists_address(sources, source)) sources.push_back(source);
  certain_.push_back(target);
  drain();
}

void FlowGraph::refuse_as_too_large() const {
  throw Error({.subject = program_.file().path(),
               .cause = fmt::format("a function is too large to analyse: over {} MiB, or over {} "
                                    "instructions or handlers",
                                    kMostBytes >> 20, kMostInstructions)});
}

void FlowGraph::add_part(const Function& part) {
  bytes_ += part.size;
  if (bytes_ > kMostBytes) refuse_as_too_large();
  parts_.push_back({&part, program_.code(part), std::vector<std::uint32_t>(part.size)});
  for (const UnwindEntry& entry : program_.functions().unwind_entries(part)) {
    if (entry.start != part.start) after_calls_.push_back(entry.start);
    if (!entry.handlers) continue;
    const Bytes table = program_.file().bytes_from(*entry.handlers);
    for (const LinkAddr pad : parse_landing_pads(table, entry)) {
      if (roots_.size() >= kMostInstructions) refuse_as_too_large();
      roots_.push_back(pad);
      certain_.push_back(pad);
    }
  }
  certain_.push_back(part.start);
}

// All that is certain comes first, so that what follows a call can be checked against it.
void FlowGraph::drain() {
  while (!certain_.empty() || !after_calls_.empty()) {
    const bool is_certain = !certain_.empty();
    const LinkAddr start = pop_address(is_certain ? certain_ : after_calls_);
    if (slot(start) >= kFirstIndex) continue;
    if (!is_certain && lists_address(inner_addresses_, start)) continue;  // the callee's argument
    const bool is_whole = decode_run(start);
    if (!is_certain && (!is_whole || !std::all_of(run_.begin(), run_.end(), [&](const auto& i) {
          return is_plausible(i);
        }))) {
      dead_ends_.push_back(start);
      continue;
    }
    if (!is_whole) {
      // The flow was lost somewhere in this run; a branch that is always taken is the likely place.
      const auto branch = std::find_if(run_.begin(), run_.end(), [](const Instruction& i) {
        return i.flow == Flow::branch || i.is_system_call;
      });
      run_.erase(branch == run_.end() ? run_.begin() + (start == function().start && !run_.empty())
                                      : branch + 1,
                 run_.end());
      dead_ends_.push_back(run_.empty() ? start : run_.back().end());
    }
    for (const Instruction& instruction : run_) add(instruction);
    for (const Instruction& instruction : run_) queue_successors(instruction);
  }
}

// Decodes up to a call, an unconditional transfer or known code. False at invalid bytes.
bool FlowGraph::decode_run(LinkAddr start) {
  run_.clear();
  const Part* part = part_at(start);
  if (part == nullptr) return true;
  for (std::uint64_t at = start - part->extent->start;
       at < part->code.size() && part->slots[at] < kFirstIndex;) {
    auto instruction = program_.decode(part->code.subspan(at), part->extent->start + at);
    if (!instruction) return false;
    if (instructions_.size() + run_.size() >= kMostInstructions) refuse_as_too_large();
    if (instruction->flow == Flow::jump && !part->extent->contains(instruction->target)) {
      instruction->flow = program_.instructions()
                              .flow_through_thunk(program_.file(), *instruction)
                              .value_or(Flow::jump);
    }
    const bool ends_pair = !run_.empty() && completes_branch_pair(run_.back(), *instruction);
    run_.push_back(*instruction);
    if (ends_pair || !instruction->may_go_on() || instruction->is_call()) break;
    if (instruction->is_system_call) break;
    at += instruction->length;
  }
  return true;
}

bool FlowGraph::is_plausible(const Instruction& instruction) const {
  if (instruction.hazard == Hazard::privileged) return false;
  for (int i = 0; i < instruction.length; ++i) {
    if (is_covered(instruction.address + i)) return false;
  }
  if (!instruction.is_direct_jump()) return true;
  return contains(instruction.target)
             ? slot(instruction.target) != kInside
             : program_.file().to_file_offset(instruction.target).has_value();
}

void FlowGraph::add(Instruction instruction) {
  const Part* owner = part_at(instruction.address);
  std::uint32_t* slots =
      &parts_[owner - parts_.data()].slots[instruction.address - owner->extent->start];
  if (std::any_of(slots, slots + instruction.length, [](auto s) { return s != kUnreached; })) {
    // As in a jump over a lock prefix: a breakpoint for either instruction would change the other.
    instruction.hazard = Hazard::overlaps;
    for (int distance = -14; distance < instruction.length; ++distance) {
      const std::uint32_t other = slot(instruction.address + distance);
      if (other >= kFirstIndex && instructions_[other - kFirstIndex].end() > instruction.address) {
        instructions_[other - kFirstIndex].hazard = Hazard::overlaps;
      }
    }
  }
  std::replace(slots, slots + instruction.length, kUnreached, kInside);
  slots[0] = static_cast<std::uint32_t>(instructions_.size()) + kFirstIndex;
  instructions_.push_back(instruction);
}

void FlowGraph::queue_successors(const Instruction& instruction) {
  if (instruction.reference != Reference::none && contains(instruction.target)) {
    inner_addresses_.push_back(instruction.target);
  }
  if (instruction.is_call()) queue_after_call(instruction);
  if (instruction.is_system_call) after_calls_.push_back(instruction.end());
  if (!instruction.is_direct_jump()) return;
  if (!contains(instruction.target)) {
    const Function* other = program_.functions().containing(instruction.target);
    if (other == nullptr || !program_.is_cold_part(*other)) return;
    add_part(*other);
  }
  certain_.push_back(instruction.target);
}

void FlowGraph::queue_after_call(const Instruction& call) {
  if (call.flow == Flow::call && contains(call.target) &&
      program_.functions().starting_at(call.target) == nullptr) {
    // Assembly calls over data to get its address, or into a subroutine. What follows such a call
    // is code only if something else leads there.
    roots_.push_back(call.target);
    certain_.push_back(call.target);
    calls_inside_ |=
        !program_.instructions().takes_return_address(program_.file().bytes_from(call.target));
  } else if (program_.may_return(call)) {
    after_calls_.push_back(call.end());
  }
}

const FlowGraph::Part* FlowGraph::part_at(LinkAddr address) const {
  for (const Part& part : parts_) {
    if (part.extent->contains(address)) return &part;
  }
  return nullptr;
}

std::uint32_t FlowGraph::slot(LinkAddr address) const {
  const Part* part = part_at(address);
  return part != nullptr ? part->slots[address - part->extent->start] : kUnreached;
}

std::vector<const Function*> FlowGraph::parts() const {
  std::vector<const Function*> extents;
  extents.reserve(parts_.size());
  for (const Part& part : parts_) extents.push_back(part.extent);
  return extents;
}

const Instruction* FlowGraph::starting_at(LinkAddr address) const {
  const std::uint32_t found = slot(address);
  return found >= kFirstIndex ? &instructions_[found - kFirstIndex] : nullptr;
}

bool FlowGraph::is_covered(LinkAddr address) const { return slot(address) != kUnreached; }

void FlowGraph::index_new_instructions() const {
  for (; indexed_ < instructions_.size(); ++indexed_) {
    const Instruction& instruction = instructions_[indexed_];
    if (instruction.is_direct_jump()) {
      jump_sources_[instruction.target].push_back(instruction.address);
    }
    if (instruction.reference == Reference::address) taken_addresses_.insert(instruction.target);
  }
}

std::vector<const Instruction*> FlowGraph::predecessors(LinkAddr address) const {
  index_new_instructions();
  std::vector<const Instruction*> found;
  int length = 1;
  while (slot(address + -length) == kInside) ++length;
  const Instruction* before = starting_at(address + -length);
  if (before != nullptr && before->end() == address && before->may_go_on() &&
      (!before->is_call() || program_.may_return(*before))) {
    found.push_back(before);
  }
  if (const auto sources = jump_sources_.find(address); sources != jump_sources_.end()) {
    for (const LinkAddr source : sources->second) found.push_back(starting_at(source));
  }
  return found;
}

bool FlowGraph::is_jump_target(LinkAddr address) const {
  const auto jumps_there = [&](const Instruction& instruction) {
    return instruction.target == address && instruction.is_direct_jump();
  };
  return jump_sources_.contains(address) || lists_address(roots_, address) ||
         std::any_of(instructions_.begin(), instructions_.end(), jumps_there);
}

bool FlowGraph::takes_address(LinkAddr address) const {
  index_new_instructions();
  return taken_addresses_.contains(address);
}

std::vector<Referenced> FlowGraph::referenced_by(const Instruction& instruction) const {
  if (instruction.reference != Reference::none)
    return {{instruction.target, instruction.reference}};
  if (instruction.flow != Flow::next) return {};
  return program_.instructions().referenced_by(*this, instruction);
}

bool FlowGraph::is_in_step(LinkAddr address) const {
  const Part* part = part_at(address);
  if (part == nullptr) return false;
  const std::uint64_t wanted = address - part->extent->start;
  if (part->slots[wanted] != kUnreached) return part->slots[wanted] != kInside;
  std::uint64_t at = wanted;
  while (at > 0 && part->slots[at - 1] == kUnreached) --at;
  while (at < wanted) {
    const auto instruction = program_.decode(part->code.subspan(at), part->extent->start + at);
    if (!instruction) return false;
    at += instruction->length;
  }
  return at == wanted;
}

bool FlowGraph::has_gaps() const {
  for (const Part& part : parts_) {
    for (std::uint64_t at = 0; at < part.code.size(); ++at) {
      if (part.slots[at] != kUnreached) continue;
      const auto filler = program_.decode(part.code.subspan(at), part.extent->start + at);
      if (!filler || !(filler->is_padding || filler->flow == Flow::stop)) return true;
      at += filler->length - 1;
    }
  }
  return false;
}

}  // namespace sdt
