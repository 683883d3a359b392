#include "source/inprocess/route_code.h"

#include <cstring>

namespace sdt::inprocess {

CodeChange RouteCode::add(const Route& route) {
  CodeChange change{route.start() + bias_, route.original, route.bytes};
  for (const Detour& detour : route.detours) {
    const RuntimeAddr copy = add_copy(route, detour);
    for (const RuntimeAddr landing : detour.landings) {
      landings_.push_back({.address = landing, .bytes = assemble_jump(landing, copy)});
    }
    if (!detour.landings.empty()) continue;
    const auto distance = static_cast<std::uint32_t>(copy - (detour.jump_end + bias_));
    std::memcpy(&change.bytes[route.offset_of(detour.jump_end) - 4], &distance, 4);
  }
  landings_.insert(landings_.end(), route.relays.begin(), route.relays.end());
  return change;
}

// The one-byte NOP before it is left to the kernel. A uprobe may have changed the last five bytes.
CodeChange RouteCode::add_wide_nop(LinkAddr marker) {
  const RuntimeAddr nop = marker + 1 + bias_;
  CodeChange change{nop, {SDT_WIDE_NOP_BYTES_(kWideNopOff)}, {SDT_WIDE_NOP_BYTES_(kWideNopOn)}};
  const RuntimeAddr stub = add_stub(marker, {.resume = nop + kWideNopSize,
                                             .patched_byte = nop,
                                             .byte_when_off = change.expected[0],
                                             .byte_when_on = kWideNopOn});
  for (const std::uint8_t byte : assemble_jump(nop + kWideNopJumpAt, stub))
    change.bytes.push_back(byte);
  return change;
}

// Returns where control must go for the marker to fire.
RuntimeAddr RouteCode::add_stub(LinkAddr marker, StubLinks links) {
  code_.resize((code_.size() + 15) / 16 * 16, kBreakpoint);
  links.at = here();
  const MachineCode stub = stubs_(marker, links);
  append(stub);
  return stub.empty() ? links.resume : links.at;
}

// From the last piece to the first, each with a jump to the next. Returns the first.
RuntimeAddr RouteCode::add_copy(const Route& route, const Detour& detour) {
  StubLinks links{.resume = detour.pieces.back().end() + bias_};
  if (detour.can_be_undone) {
    links.patched_byte = detour.start() + bias_;
    links.byte_when_off = route.original[route.offset_of(detour.start())];
    links.byte_when_on = route.bytes[route.offset_of(detour.start())];
  }
  for (auto piece = detour.pieces.rbegin(); piece != detour.pieces.rend(); ++piece) {
    if (piece->is_marker) links.resume = add_stub(piece->address, links);
    if (piece->kind == Piece::Kind::nop) continue;
    const RuntimeAddr copy = here();
    const Bytes instruction =
        Bytes(route.original).subspan(route.offset_of(piece->address), piece->size);
    append(relocate(instruction, piece->address + bias_, copy));
    if (piece->goes_on) append(assemble_jump(here(), links.resume));
    links.resume = copy;
  }
  return links.resume;
}

}  // namespace sdt::inprocess
