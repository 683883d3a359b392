// The code of one file, and what can only be known from all of it.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "code/instruction_set.h"
#include "code/restartable.h"
#include "dwarf/call_frames.h"
#include "dwarf/debug_info.h"
#include "elf/functions.h"
#include "elf/stored_pointers.h"

namespace sdt {

// What is costly is worked out on first use, so one thread at a time may use a Program.
class Program {
 public:
  // `file` must outlive it. Throws an Error if its code ends more than 2 GiB into the file.
  explicit Program(const ElfFile& file);

  [[nodiscard]] const ElfFile& file() const { return file_; }
  [[nodiscard]] const Processor& processor() const { return processor_of(file_.machine()); }
  [[nodiscard]] const InstructionSet& instructions() const { return instructions_; }
  [[nodiscard]] const ElfFile* debug_file() const { return debug_file_.get(); }
  [[nodiscard]] const FunctionTable& functions() const { return functions_; }
  [[nodiscard]] const CallFrames& frames() const { return frames_; }
  [[nodiscard]] const StoredPointers& pointers() const;
  [[nodiscard]] const DebugInfo& debug_info() const;

  [[nodiscard]] Bytes code(const Function& function) const;
  [[nodiscard]] std::optional<Instruction> decode(LinkAddr address) const;
  // From `code`, which lies there.
  [[nodiscard]] std::optional<Instruction> decode(Bytes code, LinkAddr address) const;
  // Whether a number in an instruction may be an address: never in position-independent code.
  [[nodiscard]] bool is_fixed_address(std::uint64_t number) const;

  // Whether `code` is no function but the rarely run part of one, as in `f.cold`.
  [[nodiscard]] bool is_cold_part(const Function& code) const;
  // Whether the symbols or the order of the unwind table say that `part` was split off `function`.
  [[nodiscard]] bool is_split_from(const Function& part, const Function& function) const;
  // Whether a direct jump or call may lead to `address`, other than a short jump in `function`.
  [[nodiscard]] bool is_branch_target(LinkAddr address, const Function& function) const;
  // The direct calls of `function`, and the jumps to its start but its own short ones.
  [[nodiscard]] std::vector<LinkAddr> branches_to(const Function& function) const;
  // Bytes outside `part` that look like a far jump into it, or like a call past
  // its start.
  [[nodiscard]] std::vector<LinkAddr> far_branches_into(const Function& part) const;
  // By a plain sweep from the last start or end of a function; true if that cannot tell.
  [[nodiscard]] bool starts_instruction(LinkAddr address) const;
  // The pointer that a call or jump goes through, at once or by a stub, as those in the GOT.
  [[nodiscard]] std::optional<LinkAddr> slot_of(const Instruction& call) const;
  // The symbol that the loader binds that to, or nothing.
  [[nodiscard]] std::string_view imported_name(const Instruction& call) const;
  // False only where the callee is known never to come back.
  [[nodiscard]] bool may_return(const Instruction& call) const;
  [[nodiscard]] const RestartableSections& restartable() const { return restartable_; }

 private:
  // Where bytes that look like a far call or jump lead, by file offset.
  struct FarTargets {
    std::vector<bool> called;
    std::vector<bool> jumped_to;
  };

  using Branches = std::vector<std::pair<LinkAddr, LinkAddr>>;  // to and from, sorted

  [[nodiscard]] const FarTargets& far_targets() const;
  [[nodiscard]] bool is_called(LinkAddr address) const;
  [[nodiscard]] std::vector<LinkAddr> short_jumps_to(LinkAddr address, const Function& owner) const;
  [[nodiscard]] bool has_way_out(const Function& function) const;

  const ElfFile& file_;
  const InstructionSet& instructions_;
  std::unordered_map<LinkAddr, LinkAddr> switches_;  // and where each leads while it is on
  std::unique_ptr<ElfFile> debug_file_;
  FunctionTable functions_;
  CallFrames frames_;
  RestartableSections restartable_;
  mutable std::optional<StoredPointers> pointers_;
  mutable std::optional<DebugInfo> debug_info_;
  mutable std::optional<FarTargets> far_targets_;
  mutable std::optional<Branches> to_starts_;
  mutable std::optional<Branches> between_functions_;
  mutable std::unordered_map<LinkAddr, bool> returns_;
  mutable std::unordered_map<LinkAddr, bool> cold_;
};

}  // namespace sdt
