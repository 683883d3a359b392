// Pages of ours in a process, with the stubs of some points and the instructions that were moved.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "source/inprocess/stub.h"

namespace sdt::inprocess {

// How a stub is joined to the program.
struct StubLinks {
  RuntimeAddr at{};
  bool follows_call = false;  // the point is a call, which has been made
  // The unit that turns the point off again; none where the patch has to stay.
  std::optional<RuntimeAddr> patched_unit;
  host_code_unit unit_when_off = 0;
  host_code_unit unit_when_on = 0;
};

// Empty for an address that is not traced.
using StubSource = std::function<StubCode(LinkAddr point, const StubLinks& links)>;

// It has the same size wherever it is in reach.
struct StubArea {
  RuntimeAddr start{};  // a multiple of 16
  StubSource stubs;
  MachineCode code;
  std::vector<CodeChange> landings;  // on other pages of ours

  [[nodiscard]] RuntimeAddr here() const { return start + code.size(); }
  void append(const MachineCode& more) { code.insert(code.end(), more.begin(), more.end()); }
  // Returns where control must go for the point to fire.
  RuntimeAddr add_stub(LinkAddr point, StubLinks links, bool is_run_into);
};

}  // namespace sdt::inprocess
