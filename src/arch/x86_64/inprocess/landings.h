// The places where jumps with a borrowed distance arrive.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "arch/x86_64/inprocess/routes.h"

namespace sdt::inprocess {

constexpr std::uint64_t kLandingSize = 14;  // a jump to anywhere

inline AddressRange landing_range(RuntimeAddr landing) { return {landing, landing + kLandingSize}; }

// A distance can change while the program runs: a wide NOP in it is switched on, or somebody else
// sets a breakpoint in it and later puts the file's byte back.
enum class Breakpoints : std::uint8_t { none, on_markers, anywhere };

// Everywhere that the jump of `detour` may then lead, from `bytes` and `original`, which are those
// of `pieces`.
std::vector<RuntimeAddr> landings_of(const Detour& detour, std::span<const Piece> pieces,
                                     Bytes original, Bytes bytes, LoadBias bias,
                                     Breakpoints breakpoints);

// All that the landings and relays of `route` take.
std::vector<AddressRange> ranges_of(const Route& route);

// Five or more one-byte detours in a row have the same distance, so they land side by side. There
// they meet another such row, which ends in other bytes and so parts four of them from the rest.
// Adds as many relays as that takes.
void part_landings(Route& route);

class LandingRoom {
 public:
  explicit LandingRoom(const AddressSpace& space) : space_(space) {}

  [[nodiscard]] bool is_free(AddressRange range) const;
  [[nodiscard]] bool has_room_for(const Route& route) const;
  void take(AddressRange range);
  // Next to the landing that was taken last, and so mostly on a page that is mapped anyway.
  [[nodiscard]] RuntimeAddr next() const { return next_; }

  // Gives the jumps of `routes` landings for breakpoints too, as far as there is room.
  void add_spares(std::vector<Route>& routes, LoadBias bias);

 private:
  const AddressSpace& space_;
  RangeSet taken_;
  RangeSet pages_;
  RuntimeAddr next_{};
};

}  // namespace sdt::inprocess
