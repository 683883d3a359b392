// How control gets to a stub from a point with no room for a jump: a marker's NOP, or any
// instruction.
//
// There is one mechanism, the detour: a stretch of instructions gets a five-byte jump at its start,
// which leads to a copy of them that jumps back. Control must enter the stretch only at its start,
// so it is often shorter than the jump, and may be one byte alone. The rest of the jump's
// distance is then borrowed from the bytes that follow, and a landing is mapped wherever that
// leads. Where nothing can be mapped there, those bytes go on a detour too, which frees them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "arch/x86_64/inprocess/piece.h"
#include "arch/x86_64/wide_nop.h"
#include "source/code_units.h"
#include "source/inprocess/address_space.h"

namespace sdt::inprocess {

// The code around one point.
struct Window {
  static constexpr std::size_t kBefore = 96;
  static constexpr std::size_t kAfter = 48;
  static constexpr std::size_t kNear = 16;

  std::vector<Piece> pieces;  // without gaps, and within those bounds
  MachineCode bytes;          // of the pieces
};

// Knowing the control flow costs a look at the whole file. Without it, every piece is an entry.
enum class Sight : std::uint8_t { bytes, near_flow, flow };
using WindowSource = std::function<Window(LinkAddr point, Sight sight)>;

struct Detour {
  std::vector<Piece> pieces;
  LinkAddr jump_end{};  // before its start, if a short jump leads to spare bytes that hold this one
  std::vector<RuntimeAddr> landings;  // none where the jump can go straight to the copy
  bool can_be_undone = false;         // by putting its first byte back
  bool fires_next = false;            // it also has the stub of the pinned instruction after it

  [[nodiscard]] LinkAddr start() const { return pieces.front().address; }
};

// Detours that depend on one another, and so are written all or none.
struct Route {
  std::vector<Piece> pieces;  // all that they change or borrow
  MachineCode original;       // of the pieces
  MachineCode bytes;          // the same, but for the distances that lead straight to a copy
  std::vector<Detour> detours;
  std::vector<CodeChange> relays;  // between jumps that land side by side and their landings

  [[nodiscard]] LinkAddr start() const { return pieces.front().address; }
  [[nodiscard]] std::size_t offset_of(LinkAddr address) const { return address - start(); }
};

struct WantedRoutes {
  std::set<LinkAddr> points;
  std::set<LinkAddr> markers;  // those of them that are
  LoadBias bias{};
  // Threads may run on if we die while we write it, and only a write within one page is whole.
  bool is_live = false;
};

// The routes of one module in one process, by address. A point that is in no detour has none.
std::vector<Route> plan_routes(const WantedRoutes& wanted, const WindowSource& windows,
                               const AddressSpace& space);

// The points that it leads to the stubs of, among other addresses.
std::vector<LinkAddr> reached_by(const Route& route);

// What must be mapped for their landings.
std::vector<AddressRange> landing_pages(const std::vector<Route>& routes);

}  // namespace sdt::inprocess
