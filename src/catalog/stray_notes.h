// When lld or mold drops code and keeps its note, the note's address becomes the marker's offset
// in the dropped section. In a position-independent file that can be an address of other code,
// and now and then its byte is 0x90, inside an instruction that a probe would corrupt.
#pragma once

#include <optional>

#include "elf/functions.h"
#include "site/site.h"

namespace sdt {

class StrayNoteCheck {
 public:
  explicit StrayNoteCheck(const ElfFile& file);

  // Gives a marker that lies inside an instruction a problem. Fastest in the order of addresses.
  void apply(Site& site);

 private:
  bool is_inside_instruction(LinkAddr address);

  const ElfFile& file_;
  bool is_needed_;
  std::optional<FunctionTable> functions_;
  LinkAddr boundary_{};  // the last one found
};

}  // namespace sdt
