#include "source/inprocess/attach/restoration.h"

#include <algorithm>

#include "source/inprocess/routes.h"

namespace sdt::inprocess {

bool Restoration::add(const CodeChange& patch) {
  const MachineCode found = code_.read(patch.address, patch.bytes.size());
  MachineCode mended = found;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (patch.bytes[i] == patch.expected[i] || found[i] == patch.expected[i]) continue;
    has_met_breakpoint_ |= found[i] == kBreakpoint && patch.bytes[i] != kBreakpoint;
    if (found[i] != patch.bytes[i]) return false;
    mended[i] = patch.expected[i];
  }
  // A thread may be at a jump of ours, where the file has no instruction.
  for (const RuntimeAddr position : positions_) {
    const std::uint64_t at = position - patch.address;
    if (at == 0 || at >= found.size() || found.size() - at < 5 || found[at] != 0xe9 ||
        std::equal(&found[at], &found[at] + 5, &mended[at])) {
      continue;
    }
    moves_[position] = position + 5 + ByteReader(Bytes(found).subspan(at + 1)).signed_number(4);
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
