#include "arch/x86_64/inprocess/landings.h"

#include <algorithm>
#include <functional>
#include <set>

namespace sdt::inprocess {
namespace {

// Most never get used, and each may be a mapping of its own, of which a process has only so many.
constexpr std::size_t kMostSparePages = 256;

}  // namespace

std::vector<RuntimeAddr> landings_of(const Detour& detour, std::span<const Piece> pieces,
                                     Bytes original, Bytes bytes, LoadBias bias,
                                     Breakpoints breakpoints) {
  const LinkAddr field = detour.jump_end + -4;
  const std::size_t offset = field - pieces.front().address;
  std::vector<std::uint32_t> distances{
      static_cast<std::uint32_t>(ByteReader(bytes.subspan(offset)).number(4))};
  for (const Piece& piece : pieces) {
    const std::size_t index = piece.address - field;
    if (index >= 4) continue;
    std::set<std::uint32_t> others;
    if (piece.kind == Piece::Kind::wide_nop) others.insert(kWideNopOn);
    if ((breakpoints == Breakpoints::on_markers && piece.is_marker) ||
        (breakpoints == Breakpoints::anywhere && piece.kind > Piece::Kind::padding)) {
      others.insert({kBreakpoint, original[offset + index]});
    }
    others.erase(bytes[offset + index]);
    for (std::size_t i = 0, count = distances.size(); i < count; ++i) {
      const std::uint32_t rest = distances[i] & ~(0xffU << 8 * index);
      for (const std::uint32_t other : others) distances.push_back(rest | other << 8 * index);
    }
  }
  std::vector<RuntimeAddr> landings;
  landings.reserve(distances.size());
  for (const std::uint32_t distance : distances) {
    landings.push_back(detour.jump_end + bias + static_cast<std::int32_t>(distance));
  }
  return landings;
}

std::vector<AddressRange> ranges_of(const Route& route) {
  std::vector<AddressRange> ranges;
  for (const Detour& detour : route.detours) {
    for (const RuntimeAddr landing : detour.landings) ranges.push_back(landing_range(landing));
  }
  for (const CodeChange& relay : route.relays) {
    ranges.push_back({relay.address, relay.address + relay.bytes.size()});
  }
  return ranges;
}

void part_landings(Route& route) {
  const auto are_side_by_side = [](const Detour& one, const Detour& next) {
    return one.landings.size() == 1 && next.landings.size() == 1 &&
           one.landings[0] + 1 == next.landings[0];
  };
  const auto end = route.detours.end();
  for (auto first = route.detours.begin();
       (first = std::adjacent_find(first, end, are_side_by_side)) != end;) {
    const auto last = std::adjacent_find(first, end, std::not_fn(are_side_by_side));
    const std::span row(first, last == end ? end : last + 1);
    CodeChange relay{.address = first->landings[0], .bytes = MachineCode(row.size(), 0xe9)};
    relay.bytes.insert(relay.bytes.end(), {0xd8, 0xc8, 0xb8, 0xa8});
    for (std::size_t i = 0; i < row.size(); ++i) {
      const auto distance = ByteReader(Bytes(relay.bytes).subspan(i + 1)).signed_number(4);
      row[i].landings[0] = relay.address + (i + 5) + distance;
    }
    route.relays.push_back(std::move(relay));
  }
}

bool LandingRoom::is_free(AddressRange range) const {
  return space_.is_free(range) && !taken_.overlaps(range);
}

bool LandingRoom::has_room_for(const Route& route) const {
  RangeSet own;
  for (const AddressRange& range : ranges_of(route)) {
    if (!is_free(range) || own.overlaps(range)) return false;
    own.add(range);
  }
  return true;
}

void LandingRoom::take(AddressRange range) {
  taken_.add(range);
  pages_.add(range.pages());
  next_ = range.end;
}

void LandingRoom::add_spares(std::vector<Route>& routes, LoadBias bias) {
  std::size_t spare_pages = 0;
  const auto add = [&](const Route& route, Detour& detour, Breakpoints breakpoints) {
    for (const RuntimeAddr landing :
         landings_of(detour, route.pieces, route.original, route.bytes, bias, breakpoints)) {
      const AddressRange range = landing_range(landing);
      const bool needs_page = !pages_.overlaps(range);
      if (!is_free(range) || (needs_page && spare_pages == kMostSparePages)) continue;
      spare_pages += needs_page ? 1 : 0;
      take(range);
      detour.landings.push_back(landing);
    }
  };
  for (const Breakpoints breakpoints : {Breakpoints::on_markers, Breakpoints::anywhere}) {
    for (Route& route : routes) {
      for (Detour& detour : route.detours) {
        if (!detour.landings.empty()) add(route, detour, breakpoints);
      }
    }
  }
}

}  // namespace sdt::inprocess
