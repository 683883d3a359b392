#include "source/inprocess/route_code.h"

#include <cstring>

namespace sdt::inprocess {

CodeChange RouteCode::add(const Route& route) {
  CodeChange change{route.start() + bias_, route.original, route.bytes};
  for (const Detour& detour : route.detours) {
    const RuntimeAddr copy = add_copy(route, detour, change);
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
  const RuntimeAddr stub = add_stub(
      marker,
      {.patched_byte = nop, .byte_when_off = change.expected[0], .byte_when_on = kWideNopOn},
      false);
  append(assemble_jump(here(), nop + kWideNopSize));
  for (const std::uint8_t byte : assemble_jump(nop + kWideNopJumpAt, stub))
    change.bytes.push_back(byte);
  return change;
}

// Returns where control must go for the point to fire.
RuntimeAddr RouteCode::add_stub(LinkAddr point, StubLinks links, bool is_run_into) {
  const RuntimeAddr free = here() + (is_run_into ? 5 : 0);
  links.at = free + -raw(free) % 8;
  const StubCode stub = stubs_(point, links);
  if (stub.bytes.empty()) return here();
  if (is_run_into) append(assemble_jump(here(), links.at + stub.entry));
  code_.resize(links.at - start_, kBreakpoint);
  append(stub.bytes);
  return links.at + stub.entry;
}

// Returns where it begins.
RuntimeAddr RouteCode::add_copy(const Route& route, const Detour& detour, CodeChange& change) {
  StubLinks links;
  if (detour.can_be_undone) {
    links.patched_byte = detour.start() + bias_;
    links.byte_when_off = route.original[route.offset_of(detour.start())];
    links.byte_when_on = route.bytes[route.offset_of(detour.start())];
  }
  RuntimeAddr first{};
  for (const Piece& piece : detour.pieces) {
    const bool is_first = &piece == detour.pieces.data();
    links.follows_call = piece.kind == Piece::Kind::call;
    const RuntimeAddr copy = add_stub(piece.address, links, !is_first);
    is_first ? void(first = copy) : void(change.moves.emplace_back(piece.address + bias_, copy));
    if (piece.kind == Piece::Kind::nop) continue;
    const Bytes instruction =
        Bytes(route.original).subspan(route.offset_of(piece.address), piece.size);
    append(relocate(instruction, piece.address + bias_, here()));
  }
  const Piece& last = detour.pieces.back();
  if (detour.fires_next) add_stub(last.end(), links, true);
  if (last.goes_on) append(assemble_jump(here(), last.end() + bias_));
  return first;
}

}  // namespace sdt::inprocess
