#include "trace/inprocess/routes.h"

#include <algorithm>

#include "elf/symbols.h"
#include "trace/inprocess/detour.h"

namespace sdt::inprocess {
namespace {

constexpr std::uint8_t kNop = 0x90;
constexpr std::uint8_t kJump = 0xe9;
constexpr std::uint8_t kBreakpoint = 0xcc;
// Over a wide NOP's first byte, this makes it `test $imm32, %eax`, and its last five bytes code.
constexpr std::uint8_t kWideNopOn = 0xa9;

// Whether the top byte of a one-byte marker's distance is padding after its function, which nothing
// runs or reads. Linkers pad with int3 or zeros; zeros could be data, so symbols must vouch for
// them.
bool distance_ends_in_padding(const ElfFile& file, LinkAddr site) {
  const Bytes code = file.bytes_from(site);
  const auto end = size_of_last_run(code, 4);
  if (!end) return false;
  const std::size_t next = *end + (16 - raw(site + *end) % 16) % 16;
  if (next <= 4 || next > code.size()) return false;
  const auto is_all = [&](std::uint8_t fill) {
    return std::all_of(&code[*end], code.data() + next, [&](auto byte) { return byte == fill; });
  };
  if (is_all(kBreakpoint)) return next - *end > 1;
  if (!is_all(0)) return false;
  const Symbol* own = file.symbols().function_at(site);
  const auto& symbols = file.symbols().all();
  return own && own->address + own->size == site + *end &&
         std::none_of(symbols.begin(), symbols.end(), [&](const Symbol& symbol) {
           return symbol.address >= site + *end && symbol.address < site + next;
         });
}

}  // namespace

Route RoutePlanner::plan(const Spot& spot, RuntimeAddr stub) {
  Route route = spot.has_wide_nop ? through_wide_nop(spot.address, stub)
                                  : through_one_byte(spot.address, stub);
  for (const CodeChange& change : route) {
    for (std::size_t i = 0; i < change.bytes.size(); ++i) {
      written_[change.address + i] = change.bytes[i];
    }
  }
  return route;
}

// The one-byte NOP before it is left to the kernel. A uprobe may have changed the last five bytes.
Route RoutePlanner::through_wide_nop(LinkAddr site, RuntimeAddr stub) const {
  const RuntimeAddr nop = site + 1 + bias_;
  MachineCode code{kWideNopOn, 0x2e, 0x0f, 0x1f, 0x84};
  for (const std::uint8_t byte : assemble_jump(nop + 5, stub)) code.push_back(byte);
  return {{nop, {0x66, 0x2e, 0x0f, 0x1f, 0x84}, code}};
}

Route RoutePlanner::through_one_byte(LinkAddr site, RuntimeAddr stub) {
  const Bytes in_file = survey_.file().bytes_from(site);
  Jump jump{.site = site, .stub = stub};
  for (std::size_t i = 0; i < 4; ++i) {
    const auto changed = written_.find(site + 1 + i + bias_);
    jump.distance[i] = changed != written_.end() ? changed->second : in_file[1 + i];
  }
  Route route;
  if (!claim(landings_of(jump, false))) {
    const auto change = distance_ends_in_padding(survey_.file(), site) ? claim_with_padding(jump)
                                                                       : claim_with_detour(jump);
    if (!change) return {};
    route.push_back(*change);
  }
  const auto& distance = jump.distance;
  route.push_back(
      {site + bias_, {kNop, distance[0], distance[1], distance[2], distance[3]}, {kJump}});
  for (std::size_t i = 1; i <= 4; ++i) in_distances_.insert(site + i + bias_);
  jumps_.push_back(jump);
  return route;
}

bool RoutePlanner::may_change(RuntimeAddr address) const {
  return !is_in_distance(address) && !written_.contains(address);
}

bool RoutePlanner::stays_as_it_is(LinkAddr address) const {
  return !survey_.is_marker(address) && !survey_.is_switch(address) &&
         !written_.contains(address + bias_);
}

std::optional<CodeChange> RoutePlanner::claim_with_padding(Jump& jump) {
  const RuntimeAddr top = jump.site + 4 + bias_;
  if (!may_change(top)) return std::nullopt;
  const std::uint8_t fill = jump.distance[3];
  for (const std::uint8_t byte : {0x18, 0xe8, 0x28, 0xd8, 0x48, 0xb8}) {
    jump.distance[3] = byte;
    if (claim(landings_of(jump, false))) return CodeChange{top, {fill}, {byte}};
  }
  return std::nullopt;
}

std::optional<CodeChange> RoutePlanner::claim_with_detour(Jump& jump) {
  const auto detour = Detour::covering(survey_.file().bytes_from(jump.site), 4);
  if (!detour) return std::nullopt;
  const LinkAddr start = jump.site + detour->offset();
  const RuntimeAddr home = start + bias_;
  for (std::size_t i = 0; i < detour->size(); ++i) {
    if (!may_change(home + i)) return std::nullopt;
  }
  for (auto& [code, distance] : detour->departures()) {
    const std::size_t span = std::max(code.size(), detour->size());
    bool can_borrow = true;
    for (std::size_t i = detour->size(); i < span; ++i) can_borrow &= stays_as_it_is(start + i);
    const RuntimeAddr there = home + code.size() + distance;
    const auto copy = detour->copy(home, there);
    if (!can_borrow || !copy) continue;
    std::copy_n(code.begin(), 5 - detour->offset(), &jump.distance[detour->offset() - 1]);
    std::vector<Landing> landings = landings_of(jump, false);
    landings.push_back({there, *copy});
    if (!claim(landings)) continue;
    for (std::size_t i = detour->size(); i < span; ++i) in_distances_.insert(home + i);
    code.resize(std::min(code.size(), detour->size()));
    const Bytes expected = detour->onwards().first(span);
    return CodeChange{home, {expected.begin(), expected.end()}, code};
  }
  return std::nullopt;
}

// A byte of the distance can change later: a switch is flipped, a marker gets a uprobe or loses it.
std::vector<Landing> RoutePlanner::landings_of(const Jump& jump, bool with_breakpoints) const {
  std::vector<std::uint32_t> distances{0};
  for (std::size_t i = 0; i < 4; ++i) {
    const LinkAddr address = jump.site + 1 + i;
    std::set<std::uint32_t> values{jump.distance[i]};
    if (survey_.is_switch(address)) values.insert(kWideNopOn);
    if (with_breakpoints && survey_.is_marker(address)) values.insert({kBreakpoint, kNop});
    std::vector<std::uint32_t> longer;
    for (const std::uint32_t low_bytes : distances) {
      for (const std::uint32_t value : values) longer.push_back(low_bytes | value << 8 * i);
    }
    distances = std::move(longer);
  }
  std::vector<Landing> landings;
  for (const std::uint32_t distance : distances) {
    const RuntimeAddr address = jump.site + 5 + bias_ + static_cast<std::int32_t>(distance);
    landings.push_back({address, assemble_jump(address, jump.stub)});
  }
  return landings;
}

// All of them or none.
bool RoutePlanner::claim(const std::vector<Landing>& landings) {
  RangeSet wanted;
  for (const Landing& landing : landings) {
    const AddressRange range = landing.range();
    if (!space_.is_free(range) || taken_.overlaps(range) || wanted.overlaps(range)) return false;
    wanted.add(range);
  }
  for (const AddressRange& range : wanted.ranges()) taken_.add(range);
  landings_.insert(landings_.end(), landings.begin(), landings.end());
  return true;
}

// Landings that only another tracer would lead to get what room is left.
std::vector<Landing> RoutePlanner::finish() {
  for (const Jump& jump : jumps_) {
    for (const Landing& landing : landings_of(jump, true)) claim({landing});
  }
  return std::move(landings_);
}

}  // namespace sdt::inprocess
