#include "arch/x86_64/inprocess/route_code.h"

#include <cstring>

namespace sdt::inprocess {

namespace {

// Returns where it begins.
RuntimeAddr add_copy(StubArea& area, LoadBias bias, const Route& route, const Detour& detour,
                     CodeChange& change) {
  StubLinks links;
  if (detour.can_be_undone) {
    links.patched_unit = detour.start() + bias;
    links.unit_when_off = route.original[route.offset_of(detour.start())];
    links.unit_when_on = route.bytes[route.offset_of(detour.start())];
  }
  RuntimeAddr first{};
  for (const Piece& piece : detour.pieces) {
    const bool is_first = &piece == detour.pieces.data();
    links.follows_call = piece.kind == Piece::Kind::call;
    const RuntimeAddr copy = area.add_stub(piece.address, links, !is_first);
    is_first ? void(first = copy) : void(change.moves.emplace_back(piece.address + bias, copy));
    if (piece.kind == Piece::Kind::nop) continue;
    const Bytes instruction =
        Bytes(route.original).subspan(route.offset_of(piece.address), piece.size);
    area.append(relocate(instruction, piece.address + bias, area.here()));
  }
  const Piece& last = detour.pieces.back();
  if (detour.fires_next) area.add_stub(last.end(), links, true);
  if (last.goes_on) area.append(assemble_jump(area.here(), last.end() + bias));
  return first;
}

}  // namespace

CodeChange add_route(StubArea& area, const Route& route, LoadBias bias) {
  CodeChange change{route.start() + bias, route.original, route.bytes};
  for (const Detour& detour : route.detours) {
    const RuntimeAddr copy = add_copy(area, bias, route, detour, change);
    for (const RuntimeAddr landing : detour.landings) {
      area.landings.push_back({.address = landing, .bytes = assemble_jump(landing, copy)});
    }
    if (!detour.landings.empty()) continue;
    const auto distance = static_cast<std::uint32_t>(copy - (detour.jump_end + bias));
    std::memcpy(&change.bytes[route.offset_of(detour.jump_end) - 4], &distance, 4);
  }
  area.landings.insert(area.landings.end(), route.relays.begin(), route.relays.end());
  return change;
}

// The one-byte NOP before it is left to the kernel. A uprobe may have changed the last five bytes.
CodeChange add_wide_nop(StubArea& area, LinkAddr marker, LoadBias bias) {
  const RuntimeAddr nop = marker + 1 + bias;
  CodeChange change{nop, {SDT_WIDE_NOP_BYTES_(kWideNopOff)}, {SDT_WIDE_NOP_BYTES_(kWideNopOn)}};
  const RuntimeAddr stub = area.add_stub(
      marker,
      {.patched_unit = nop, .unit_when_off = change.expected[0], .unit_when_on = kWideNopOn},
      false);
  area.append(assemble_jump(area.here(), nop + kWideNopSize));
  for (const std::uint8_t byte : assemble_jump(nop + kWideNopJumpAt, stub))
    change.bytes.push_back(byte);
  return change;
}

}  // namespace sdt::inprocess
