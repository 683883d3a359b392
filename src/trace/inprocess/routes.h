// How control gets from a marker to its stub.
//
// A marker of ours has a wide NOP, with room for a jump. Others have one byte, which becomes the
// opcode of a five-byte jump whose distance is the four bytes that happen to follow. Other code may
// jump to those, so they stay, and a second jump is mapped wherever the first one lands. Where
// nothing can be mapped there, the distance's top byte must change: at will if it is padding, and
// otherwise by sending the instruction that holds it on a detour.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "trace/inprocess/address_space.h"
#include "trace/inprocess/module_survey.h"
#include "trace/inprocess/stub.h"

namespace sdt::inprocess {

struct CodeChange {
  RuntimeAddr address{};
  MachineCode expected;
  MachineCode bytes;
};

// In the order of writing; the last one turns the marker on, by its first byte.
using Route = std::vector<CodeChange>;

// Code for pages that are yet to be mapped.
struct Landing {
  RuntimeAddr address{};
  MachineCode code;
  [[nodiscard]] AddressRange range() const { return {address, address + code.size()}; }
};

// For one module in one process.
class RoutePlanner {
 public:
  RoutePlanner(const ModuleSurvey& survey, LoadBias bias, const AddressSpace& space)
      : survey_(survey), bias_(bias), space_(space) {}

  // Empty where there is none. Spots must come from the highest address down, and be written in
  // that order, since a distance may hold the patch of the next.
  Route plan(const Spot& spot, RuntimeAddr stub);
  // After the last plan().
  std::vector<Landing> finish();

  // Whether a jump depends on this byte, which must then never change again.
  [[nodiscard]] bool is_in_distance(RuntimeAddr address) const {
    return in_distances_.contains(address);
  }

 private:
  struct Jump {
    LinkAddr site{};
    std::array<std::uint8_t, 4> distance{};
    RuntimeAddr stub{};
  };

  [[nodiscard]] Route through_wide_nop(LinkAddr site, RuntimeAddr stub) const;
  Route through_one_byte(LinkAddr site, RuntimeAddr stub);
  [[nodiscard]] bool may_change(RuntimeAddr address) const;
  [[nodiscard]] bool stays_as_it_is(LinkAddr address) const;
  std::optional<CodeChange> claim_with_padding(Jump& jump);
  std::optional<CodeChange> claim_with_detour(Jump& jump);
  [[nodiscard]] std::vector<Landing> landings_of(const Jump& jump, bool with_breakpoints) const;
  bool claim(const std::vector<Landing>& landings);

  const ModuleSurvey& survey_;
  LoadBias bias_;
  const AddressSpace& space_;
  std::map<RuntimeAddr, std::uint8_t> written_;
  std::set<RuntimeAddr> in_distances_;
  std::vector<Jump> jumps_;
  RangeSet taken_;
  std::vector<Landing> landings_;
};

}  // namespace sdt::inprocess
