#include "source/inprocess/attach/restoration.h"

#include <algorithm>

#include "source/code_units.h"
#include "source/inprocess/host_code.h"

namespace sdt::inprocess {

bool Restoration::add(const CodeChange& patch) {
  const MachineCode found = code_.read(patch.address, patch.bytes.size());
  MachineCode mended = found;
  for (std::size_t i = 0; i < found.size(); i += kUnitSize) {
    const host_code_unit ours = unit_at(patch.bytes, i);
    const host_code_unit own = unit_at(patch.expected, i);
    const host_code_unit now = unit_at(found, i);
    if (ours == own || now == own) continue;
    has_met_breakpoint_ |= host_is_breakpoint(now) && now != ours;
    if (now != ours) return false;
    std::copy_n(&patch.expected[i], kUnitSize, &mended[i]);
  }
  // A thread may be at a jump of ours, where the file has no instruction.
  for (const RuntimeAddr position : positions_) {
    const std::uint64_t at = position - patch.address;
    if (at == 0 || at >= found.size()) continue;
    const auto target = jump_target(Bytes(found).subspan(at), position);
    if (target && target != jump_target(Bytes(mended).subspan(at), position))
      moves_[position] = *target;
  }
  code_.write(patch.address, mended);
  return mended != found;
}

void Restoration::apply() {
  process_.move_positions(
      [this](RuntimeAddr from) { return moves_.contains(from) ? moves_[from] : from; });
  code_.flush(CodeEditor::Direction::restoring);
}

}  // namespace sdt::inprocess
