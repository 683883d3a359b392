// The code that routes lead to: copies of the moved instructions, with a stub for each point.
#pragma once

#include <functional>
#include <vector>

#include "source/inprocess/routes.h"

namespace sdt::inprocess {

// How a stub is joined to the program.
struct StubLinks {
  RuntimeAddr at{};
  bool follows_call = false;  // the point is a call, which has pushed its return address
  // The byte that turns the point off again; none where the patch has to stay.
  std::optional<RuntimeAddr> patched_byte;
  std::uint8_t byte_when_off = 0;
  std::uint8_t byte_when_on = 0;
};

// Empty for an address that is not traced.
using StubSource = std::function<StubCode(LinkAddr point, const StubLinks& links)>;

class RouteCode {
 public:
  // The code will lie at `start`, a multiple of 16. It has the same size wherever it is in reach.
  RouteCode(RuntimeAddr start, LoadBias bias, StubSource stubs)
      : start_(start), bias_(bias), stubs_(std::move(stubs)) {}

  // Each returns the change to the program that leads there.
  CodeChange add(const Route& route);
  CodeChange add_wide_nop(LinkAddr marker);

  [[nodiscard]] const MachineCode& code() const { return code_; }
  [[nodiscard]] const std::vector<CodeChange>& landings() const { return landings_; }

 private:
  [[nodiscard]] RuntimeAddr here() const { return start_ + code_.size(); }
  void append(const MachineCode& more) { code_.insert(code_.end(), more.begin(), more.end()); }
  RuntimeAddr add_stub(LinkAddr point, StubLinks links, bool is_run_into);
  RuntimeAddr add_copy(const Route& route, const Detour& detour, CodeChange& change);

  RuntimeAddr start_;
  LoadBias bias_;
  StubSource stubs_;
  MachineCode code_;
  std::vector<CodeChange> landings_;
};

}  // namespace sdt::inprocess
