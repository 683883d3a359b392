#include "code/joins.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "code/exits.h"

namespace sdt {
namespace {

class JoinFinder {
 public:
  explicit JoinFinder(const Body& body) : body_(body), program_(body.graph().program()) {}

  Joins run() {
    constexpr int kShortReach = InstructionSet::kShortReach;
    for (const Function* part : body_.parts()) {
      for (const LinkAddr source : program_.far_branches_into(*part)) suspect(source);
      suspect_short_jumps(part->start + -kShortReach, kShortReach);
      suspect_short_jumps(part->end(), kShortReach);
      for (const Function& inner : program_.functions().nested_in(*part)) suspects_.insert(&inner);
    }
    for (const Function* other : suspects_) {
      // A cold part's jump is a way back into the function that it was split from.
      if (body_.owns(other->start) || program_.is_cold_part(*other)) continue;
      try {
        look_at(*other);
      } catch (const Error&) {
        joins_.other_way = other->start;  // it is too large to tell
      }
    }
    return std::move(joins_);
  }

 private:
  [[nodiscard]] bool is_in_the_middle(LinkAddr target) const {
    return body_.owns(target) && target != body_.graph().function().start;
  }

  void suspect_short_jumps(LinkAddr start, int size) {
    // The bytes before a segment's first function are in no file.
    Bytes code;
    for (; size > 0 && (code = program_.file().bytes_from(start)).empty(); --size)
      start = start + 1;
    program_.instructions().for_each_short_branch(
        code.first(std::min<std::size_t>(code.size(), size + 1)), start,
        [&](const DirectBranch& branch) {
          if (is_in_the_middle(branch.target)) suspect(branch.source);
        });
  }

  // The bytes at `source` may as well be data, or the middle of an instruction.
  void suspect(LinkAddr source) {
    const auto branch = body_.owns(source) ? std::nullopt : program_.decode(source);
    if (!branch || !is_in_the_middle(branch->target)) return;
    const bool is_known_code = body_.starting_at(branch->target) != nullptr;
    if (!is_known_code && body_.graph().is_covered(branch->target)) return;
    const Function* other = program_.functions().containing(source);
    if (suspects_.contains(other)) return;
    const bool is_short = branch->length == 2;
    if (other != nullptr) {
      // A sweep is much cheaper than the other's flow graph, and most short jumps are illusions.
      if (!is_short || program_.starts_instruction(source)) suspects_.insert(other);
    } else if (is_known_code && !is_short && program_.starts_instruction(source)) {
      joins_.other_way = source;
    }
  }

  void look_at(const Function& function) {
    const Body other(program_, function);
    std::set<LinkAddr> recognised;
    for (const Exit& exit : find_exits(other).found) {
      if (!exit.target || !is_in_the_middle(*exit.target)) continue;
      if (body_.owns(exit.instruction->address)) continue;
      if (exit.frame_offset && exit.condition == exit.instruction->condition) {
        joins_.found.push_back({*exit.instruction, *exit.frame_offset});
        recognised.insert(exit.instruction->address);
      } else {
        joins_.other_way = exit.instruction->address;
      }
    }
    for (const Instruction& branch : other.graph().instructions()) {
      if ((branch.is_direct_jump() || branch.flow == Flow::call) &&
          is_in_the_middle(branch.target) && !body_.owns(branch.address) &&
          !recognised.contains(branch.address) && !leads_to_its_own_end(other, branch)) {
        joins_.other_way = branch.address;
      }
    }
  }

  // As a compiler does with what cannot happen; a cold part of ours may follow there.
  static bool leads_to_its_own_end(const Body& body, const Instruction& branch) {
    return std::any_of(body.parts().begin(), body.parts().end(),
                       [&](const Function* part) { return part->end() == branch.target; });
  }

  const Body& body_;
  const Program& program_;
  std::set<const Function*> suspects_;
  Joins joins_;
};

}  // namespace

Joins find_joins(const Body& body) { return JoinFinder(body).run(); }

}  // namespace sdt
