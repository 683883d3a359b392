// Every instruction has room for a branch, so a patch is one instruction: it leads to the stubs and
// to a copy of that instruction, which jumps back.
//
// Arm's manual ("Concurrent modification and execution of instructions") lets running code change
// only between B, BL, NOP and a few others. So a patch is written before its code can run or while
// all threads are stopped, and the agent by itself undoes only one that has replaced one of those.
#include <elf.h>

#include <algorithm>

#include "arch/aarch64/code/effects.h"
#include "arch/aarch64/inprocess/relocation.h"
#include "catalog/analysis.h"
#include "code/body.h"
#include "elf/notes.h"
#include "elf/switches.h"
#include "source/inprocess/host_code.h"

namespace sdt::inprocess {
namespace {

using namespace aarch64;

constexpr const char* kIsLandingPad =
    "it is a landing pad for branch protection, and other code jumps to the instruction after it; "
    "the kernel engine can trace it";
constexpr const char* kMustStay =
    "this instruction must run where it is, and no patch before it can stand in for it";

// Whether the loader lets indirect branches into its code arrive only at landing pads.
bool is_guarded(const ElfFile& file) {
  const Segment* segment = file.find_segment(PT_GNU_PROPERTY);
  if (segment == nullptr) return false;
  for (const Note& note :
       parse_notes(file.bytes(segment->offset, segment->file_size), false).notes) {
    for (ByteReader properties(note.description); !properties.at_end() && properties.ok();
         properties.align(8)) {
      const std::uint64_t type = properties.number(4);
      ByteReader value(properties.take(properties.number(4)));
      if (type == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
        return (value.number(4) & GNU_PROPERTY_AARCH64_FEATURE_1_BTI) != 0;
    }
  }
  return false;
}

// One instruction that is replaced. The points just before and after it may have their stubs there.
struct Replacement {
  LinkAddr address{};
  LoadBias bias{};
  Code code;
  std::vector<LinkAddr> before;
  std::optional<LinkAddr> after;

  [[nodiscard]] bool is_call() const { return code.is_call() || code.is_call_through_register(); }

  // A call stays one, so that unwinders and a guarded control stack see its own return address.
  CodeChange operator()(StubArea& area) const {
    const RuntimeAddr home = address + bias;
    const std::uint32_t patch = with_distance({is_call() ? 0x94000000 : jump_by(0)},
                                              static_cast<std::int64_t>(area.here() - home));
    StubLinks links{.follows_call = is_call(), .unit_when_off = code.bits, .unit_when_on = patch};
    if (code.bits == kNop || code.is_jump() || code.is_call()) links.patched_unit = home;
    for (const LinkAddr point : before) area.add_stub(point, links, true);
    Assembler copy(area.here());
    put_moved(code, home, copy);
    area.append(copy.take());
    if (after) area.add_stub(*after, links, true);
    area.append(assemble_jump(area.here(), home + 4));
    return {home,
            {memory_of(code.bits).begin(), memory_of(code.bits).end()},
            {memory_of(patch).begin(), memory_of(patch).end()}};
  }
};

class ArmCode final : public PatchableCode {
 public:
  explicit ArmCode(const Module& module)
      : file_(*module.file),
        analysis_(Analysis::of(module)),
        restartable_(file_),
        is_guarded_(is_guarded(file_)) {
    for (const Site& site : read_switches(file_).sites) switches_.insert(site.address);
  }

  [[nodiscard]] std::optional<std::string> stack_problem(const Site& site) const override {
    const auto is_below_stack = [](const Argument& argument) {
      const auto* stored = std::get_if<InMemory>(&argument.location);
      return stored != nullptr && stored->address.base == Register{"sp"} &&
             !stored->address.index && stored->address.displacement < 0;
    };
    if (!reads_below_stack(site.address) &&
        std::none_of(site.args.begin(), site.args.end(), is_below_stack))
      return std::nullopt;
    return "the program keeps data below the stack pointer there, which a stub would overwrite; "
           "the kernel engine can trace it";
  }

  [[nodiscard]] Diversions divert(const WantedPoints& wanted, ProcessLink& link,
                                  std::uint32_t module) const override {
    const LoadBias bias = link.new_modules()[module];
    Diversions diversions;
    std::map<LinkAddr, Replacement> replacements;
    for (const LinkAddr point : wanted.all) {
      const auto place = place_for(point);
      if (!place) {
        diversions.failures[point] = is_pad(point) ? kIsLandingPad : kMustStay;
        continue;
      }
      Replacement& replacement =
          replacements.try_emplace(*place, Replacement{*place, bias, code_at(*place)})
              .first->second;
      point <= *place ? replacement.before.push_back(point) : void(replacement.after = point);
    }
    for (const CodeChange& hook : link.hooks()) {
      const auto found = replacements.find(hook.address - bias);
      if (found != replacements.end()) found->second.code = Code::at(hook.bytes);
    }
    for (const auto& [address, replacement] : replacements) {
      const Code code = replacement.code;
      // A hook comes back by itself, and so never to a stub that follows its copy.
      if (code.bits != code_at(address).bits && replacement.after) {
        diversions.failures[*replacement.after] = kMustStay;
        continue;
      }
      const RuntimeAddr home = address + bias;
      const bool is_branch = code.is_jump() || code.is_call() || code.is_conditional();
      const RuntimeAddr target = home + (is_branch ? code.distance().value_or(0) : 0);
      Diversion& diversion = diversions.all.emplace_back(Diversion{
          replacement.before, {std::min(home, target), std::max(home, target) + 4}, replacement});
      if (replacement.after) diversion.reached.push_back(*replacement.after);
    }
    return diversions;
  }

 private:
  [[nodiscard]] Code code_at(LinkAddr address) const { return Code::at(file_.bytes_from(address)); }
  [[nodiscard]] bool is_pad(LinkAddr address) const {
    return is_guarded_ && code_at(address).is_landing_pad();
  }

  [[nodiscard]] bool can_replace(LinkAddr address) const {
    return is_movable(code_at(address)) && !is_pad(address) && !switches_.contains(address) &&
           !restartable_.contain(address) &&
           instruction_set().inseparable(file_, address, address + 4).empty();
  }

  [[nodiscard]] bool is_only_reached_from_above(LinkAddr address) const {
    const Program& program = analysis_->program();
    const Function* function = program.functions().containing(address);
    return function != nullptr && function->start != address &&
           !program.is_branch_target(address, *function);
  }

  // The instruction to replace. A pad changes nothing that a probe reads, so the next one will do.
  [[nodiscard]] std::optional<LinkAddr> place_for(LinkAddr point) const {
    if (can_replace(point)) return point;
    if (is_pad(point)) {
      const Code next = code_at(point + 4);
      const bool fits =
          can_replace(point + 4) && !next.is_call() && !next.is_call_through_register();
      return fits && is_only_reached_from_above(point + 4) ? std::optional(point + 4)
                                                           : std::nullopt;
    }
    const LinkAddr before = point + -4;
    const auto instruction = instruction_set().decode(file_.bytes_from(before), before);
    if (!instruction || instruction->flow != Flow::next || !can_replace(before) ||
        !is_only_reached_from_above(point) || is_table_target(point) ||
        restartable_.contain(point)) {
      return std::nullopt;
    }
    return before;
  }

  [[nodiscard]] bool is_table_target(LinkAddr address) const {
    const Program& program = analysis_->program();
    const Body body(program, *program.functions().containing(address));
    return body.doubt() || body.graph().is_jump_target(address);
  }

  // Before the stack pointer next changes, or the code branches.
  [[nodiscard]] bool reads_below_stack(LinkAddr address) const {
    constexpr int kMostInstructionsAhead = 64;
    for (int i = 0; i < kMostInstructionsAhead; ++i, address = address + 4) {
      const Code code = code_at(address);
      const auto load = as_transfer(code);
      if (load && load->is_load && load->base == kSp && load->offset < 0) return true;
      if (effects_of(code).writes[kSp] || code.is_jump() || code.is_call() ||
          code.is_through_register())
        break;
    }
    return false;
  }

  const ElfFile& file_;
  std::shared_ptr<Analysis> analysis_;
  RestartableSections restartable_;
  std::set<LinkAddr> switches_;
  bool is_guarded_;
};

}  // namespace

std::unique_ptr<PatchableCode> PatchableCode::of(const Module& module) {
  return std::make_unique<ArmCode>(module);
}

}  // namespace sdt::inprocess
