#include "code/program.h"

#include <elf.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "code/far_branches.h"
#include "dwarf/debug_file.h"
#include "elf/switches.h"

namespace sdt {
namespace {

// The tables of branches grow with the code, which a sparse file can claim any amount of.
const ElfFile& with_bounded_code(const ElfFile& file) {
  constexpr std::uint64_t kMostCode = std::uint64_t{2} << 30;
  std::uint64_t total = 0;
  for (const Segment& segment : file.segments()) {
    const std::uint64_t size =
        holds_code(segment) ? file.bytes(segment.offset, segment.file_size).size() : 0;
    total += size;
    if (size == 0 || std::max(total, raw(segment.offset) + size) <= kMostCode) continue;
    throw Error({.subject = file.path(),
                 .cause = "its code reaches past 2 GiB, which is too much for function probes",
                 .remedy = "its markers can still be probed"});
  }
  return file;
}

// "f" for "f.cold", "f.cold.2" and Clang's basic-block section "f.__part.2"; otherwise nothing.
std::string_view cold_part_owner(std::string_view name) {
  for (const std::string_view mark : {".cold", ".__part"}) {
    const auto at = name.rfind(mark);
    if (at == std::string_view::npos) continue;
    std::string_view rest = name.substr(at + mark.size());
    if (rest.empty() || (consume(rest, ".") && parse_unsigned(rest))) return name.substr(0, at);
  }
  return {};
}

bool never_returns(std::string_view name) {
  static constexpr std::string_view known[] = {"abort",
                                               "exit",
                                               "_exit",
                                               "_Exit",
                                               "quick_exit",
                                               "pthread_exit",
                                               "thrd_exit",
                                               "errx",
                                               "verrx",
                                               "longjmp",
                                               "_longjmp",
                                               "siglongjmp",
                                               "__longjmp_chk",
                                               "__assert_fail",
                                               "__stack_chk_fail",
                                               "__chk_fail",
                                               "__fortify_fail",
                                               "__libc_start_main",
                                               "_Unwind_Resume",
                                               "__cxa_throw",
                                               "__cxa_rethrow",
                                               "__cxa_bad_cast",
                                               "__cxa_bad_typeid",
                                               "__cxa_call_unexpected",
                                               "__cxa_throw_bad_array_new_length",
                                               "_ZSt9terminatev"};
  return std::find(std::begin(known), std::end(known), name) != std::end(known) ||
         (name.starts_with("_ZSt") && name.find("__throw_") == 6);
}

}  // namespace

Program::Program(const ElfFile& file)
    : file_(with_bounded_code(file)),
      instructions_(instruction_set_of(file.machine())),
      debug_file_(find_debug_file(file)),
      functions_(file, debug_file_.get()),
      frames_(file),
      restartable_(file) {
  for (const Site& site : read_switches(file).sites) {
    if (site.switched_code && !site.problem) switches_.emplace(site.address, *site.switched_code);
  }
}

const StoredPointers& Program::pointers() const {
  return pointers_ ? *pointers_ : pointers_.emplace(file_);
}

const DebugInfo& Program::debug_info() const {
  return debug_info_ ? *debug_info_ : debug_info_.emplace(file_, debug_file_.get());
}

Bytes Program::code(const Function& function) const {
  return file_.bytes_from(function.start).first(function.size);
}

std::optional<Instruction> Program::decode(LinkAddr address) const {
  return decode(file_.bytes_from(address), address);
}

std::optional<Instruction> Program::decode(Bytes code, LinkAddr address) const {
  auto instruction = instructions_.decode(code, address);
  const auto flipped =
      instruction && instruction->is_padding ? switches_.find(address) : switches_.end();
  if (flipped != switches_.end()) {
    instruction->flow = Flow::branch;
    instruction->target = flipped->second;
  }
  return instruction;
}

bool Program::is_fixed_address(std::uint64_t number) const {
  return file_.type() == ET_EXEC && file_.load_segment_at(LinkAddr{number}) != nullptr;
}

const Program::FarTargets& Program::far_targets() const {
  if (far_targets_) return *far_targets_;
  FarTargets& targets = far_targets_.emplace();
  for (const Segment& segment : file_.segments()) {
    if (!holds_code(segment)) continue;
    const Bytes code = file_.bytes(segment.offset, segment.file_size);
    if (code.empty()) continue;
    const std::size_t size = std::max(targets.called.size(), raw(segment.offset) + code.size());
    targets.called.resize(size);
    targets.jumped_to.resize(size);
    instructions_.for_each_far_branch(code, segment.start, [&](const DirectBranch& branch) {
      const std::uint64_t at = branch.target - segment.start;
      if (at >= code.size()) return;
      (branch.is_call ? targets.called : targets.jumped_to)[raw(segment.offset) + at] = true;
    });
  }
  return targets;
}

bool Program::is_called(LinkAddr address) const {
  const std::uint64_t offset = raw(file_.to_file_offset(address).value_or(FileOffset{}));
  return offset < far_targets().called.size() && far_targets().called[offset];
}

bool Program::starts_instruction(LinkAddr address) const {
  constexpr std::uint64_t kLongestGap = 4096;
  LinkAddr at = address;
  if (const Function* function = functions_.containing(address)) {
    at = function->start;
  } else if (const Function* before = functions_.last_before(address)) {
    if (address - before->end() <= kLongestGap) at = before->end();
  }
  while (at < address) {
    const auto instruction = decode(at);
    if (!instruction) return true;
    at = instruction->end();
  }
  return at == address;
}

bool Program::is_branch_target(LinkAddr address, const Function& function) const {
  const std::uint64_t offset = raw(file_.to_file_offset(address).value_or(FileOffset{}));
  const std::vector<bool>& jumped_to = far_targets().jumped_to;
  return offset >= jumped_to.size() || jumped_to[offset] || is_called(address) ||
         !short_jumps_to(address, function).empty();
}

// Those from outside `owner`.
std::vector<LinkAddr> Program::short_jumps_to(LinkAddr address, const Function& owner) const {
  constexpr std::uint64_t kReach = InstructionSet::kShortReach;
  const std::uint64_t offset = raw(file_.to_file_offset(address).value_or(FileOffset{}));
  const std::uint64_t before = std::min(offset, kReach);
  const Bytes around = file_.bytes(FileOffset{offset - before}, before + kReach);
  std::vector<LinkAddr> sources;
  instructions_.for_each_short_branch(around, address + -before, [&](const DirectBranch& branch) {
    if (branch.target == address && !owner.contains(branch.source) &&
        starts_instruction(branch.source))
      sources.push_back(branch.source);
  });
  return sources;
}

std::vector<LinkAddr> Program::branches_to(const Function& function) const {
  if (!to_starts_) {
    to_starts_ = sorted_far_branches(file_, [&](const DirectBranch& branch) {
      return functions_.starting_at(branch.target) != nullptr;
    });
  }
  std::vector<LinkAddr> sources = short_jumps_to(function.start, function);
  append_sources(*to_starts_, function.start, function.start + 1, sources);
  return sources;
}

std::vector<LinkAddr> Program::far_branches_into(const Function& part) const {
  if (!between_functions_) {
    const Function* local = nullptr;  // most jumps stay in the function of the one before
    between_functions_ = sorted_far_branches(file_, [&](const DirectBranch& branch) {
      if (local != nullptr && local->contains(branch.source) && local->contains(branch.target)) {
        return false;
      }
      const Function* entered = functions_.containing(branch.target);
      if (entered == nullptr) return false;
      if (!entered->contains(branch.source)) {
        return !branch.is_call || entered->start != branch.target;
      }
      if (functions_.nested_in(*entered).empty()) local = entered;
      return false;
    });
  }
  std::vector<LinkAddr> sources;
  append_sources(*between_functions_, part.start, part.end(), sources);
  return sources;
}

bool Program::is_split_from(const Function& part, const Function& function) const {
  if (is_called(part.start)) return false;
  if (part.names.empty()) {
    const auto entries = functions_.unwind_entries(part);
    return !entries.empty() && entries.front().previous == function.start &&
           (&function + 1 != &part || frames_.at(part.start).is_open());
  }
  const std::string_view owner = cold_part_owner(part.names.front().name);
  return std::any_of(function.names.begin(), function.names.end(),
                     [&](const FunctionName& name) { return name.name == owner; });
}

bool Program::is_cold_part(const Function& code) const {
  // Clang's `f.cold.1` is a function of its own, which f calls.
  if (!code.names.empty()) {
    return !cold_part_owner(code.names.front().name).empty() && !is_called(code.start);
  }
  const auto [known, is_new] = cold_.try_emplace(code.start);
  bool& is_cold = known->second;
  if (!is_new) return is_cold;
  if (frames_.at(code.start).is_open()) return is_cold = true;
  // A jump from a function with no frame looks like a tail call. But GCC writes the unwind entry
  // of a cold part right after its function's, although their code is in different sections.
  const auto entries = functions_.unwind_entries(code);
  const Function* owner = entries.empty() ? nullptr : functions_.starting_at(entries[0].previous);
  if (owner == nullptr || owner + 1 == &code) return false;
  bool is_entered = false;
  instructions_.for_each_far_branch(
      this->code(*owner), owner->start,
      [&](const DirectBranch& branch) { is_entered |= code.contains(branch.target); });
  if (!is_entered || is_called(code.start)) return false;
  // A function that others jump to as well merely follows one of its callers in the table.
  const std::vector<LinkAddr> sources = far_branches_into(code);
  return is_cold = std::all_of(sources.begin(), sources.end(), [&](LinkAddr source) {
           return owner->contains(source) || !starts_instruction(source);
         });
}

std::optional<LinkAddr> Program::slot_of(const Instruction& call) const {
  if (call.flow != Flow::call && !call.is_direct_jump())
    return call.reference == Reference::memory ? std::optional(call.target) : std::nullopt;
  if (functions_.containing(call.target) != nullptr) return {};
  return instructions_.slot_of_stub(file_, call.target);
}

std::string_view Program::imported_name(const Instruction& call) const {
  const auto slot = slot_of(call);
  return slot ? pointers().symbol(*slot) : "";
}

bool Program::may_return(const Instruction& call) const {
  if (call.flow != Flow::call && call.reference != Reference::memory) return true;
  const auto [known, is_new] = returns_.try_emplace(call.target);
  if (!is_new) return known->second;
  const Function* callee = call.flow == Flow::call ? functions_.starting_at(call.target) : nullptr;
  return known->second =
             callee != nullptr ? has_way_out(*callee) : !never_returns(imported_name(call));
}

bool Program::has_way_out(const Function& function) const {
  const Bytes bytes = code(function);
  bool runs_off_the_end = true;
  for (LinkAddr at = function.start; at < function.end();) {
    const auto step = decode(bytes.subspan(at - function.start), at);
    if (!step || step->flow == Flow::ret) return true;
    const bool leaves = step->flow == Flow::indirect_jump ||
                        (step->is_direct_jump() && !function.contains(step->target));
    if (leaves && !never_returns(imported_name(*step))) return true;
    if (!step->is_padding) {
      runs_off_the_end = step->may_go_on() && !step->is_call() && !step->is_system_call;
    }
    at = step->end();
  }
  return runs_off_the_end;
}

}  // namespace sdt
