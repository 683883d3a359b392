#include "arch/x86_64/inprocess/route_search.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <utility>

namespace sdt::inprocess {
namespace {

constexpr std::size_t kWindowSize = Window::kBefore + Window::kAfter;
constexpr int kStepsPerSearch = 4000;
constexpr std::size_t kMostDirectDetours = 3;
constexpr std::size_t kMostDetours = 8;
constexpr std::size_t kMostDetoursWithRelays = Window::kAfter;
constexpr std::size_t kJumpSize = 5;
constexpr std::size_t kLongestStretch = 32;

// How a detour's jump starts.
struct JumpForm {
  std::array<std::uint8_t, 4> opcode;
  std::size_t size;
  bool spares_stretch;  // the rest of the stretch stays as it is, and is borrowed
};

constexpr JumpForm kPlainJump{{0xe9}, 1, false};
// A jump ignores these prefixes. They change its first byte, and which bytes are its distance.
constexpr std::array<JumpForm, 5> kJumpForms{{{{0xe9}, 1, true},
                                              kPlainJump,
                                              {{0x48, 0xe9}, 2, false},
                                              {{0x2e, 0x48, 0xe9}, 3, false},
                                              {{0x2e, 0x2e, 0x48, 0xe9}, 4, false}}};

// Whichever of its bytes is the highest one that can be chosen, each leads far away: best below the
// code, else high above it, which leaves the heap room to grow.
std::vector<std::uint32_t> far_distances() {
  std::vector<std::uint32_t> distances;
  for (std::uint32_t step = 0; step < 8; ++step) {
    for (const std::uint32_t byte : {0xe8, 0xd8, 0xb8, 0x78, 0x68, 0x48, 0x28, 0x08, 0xf8}) {
      distances.push_back(byte * 0x01010101 + 32 * step);
    }
  }
  return distances;
}

// Goes through a window from left to right, and keeps each piece or starts a detour at it. A jump
// is aimed as soon as the fate of its last byte is settled. It takes what it needs of the free
// bytes, which leaves the next jump the high bytes of its own distance: those that matter.
class RouteSearch {
 public:
  RouteSearch(const RouteRequest& request, const Window& window, Licence licence)
      : request_(request),
        point_(request.point),
        pieces_(window.pieces),
        original_(window.bytes),
        licence_(licence) {}

  std::optional<Route> run() {
    std::size_t first = 0;
    while (first < pieces_.size() && pieces_[first].address < request_.frontier) ++first;
    if (first == pieces_.size() || pieces_[first].address > point_) return std::nullopt;
    Draft draft;
    std::copy(original_.begin(), original_.end(), draft.bytes.begin());
    const std::size_t limit = request_.is_direct         ? kMostDirectDetours
                              : licence_ >= Licence::hop ? kMostDetoursWithRelays
                                                         : kMostDetours;
    for (most_detours_ = 1; most_detours_ <= limit; ++most_detours_) {
      if (auto route = search(first, draft)) return route;
      if (!std::exchange(wanted_more_, false)) break;
    }
    return std::nullopt;
  }

 private:
  struct Draft {
    std::array<std::uint8_t, kWindowSize> bytes{};
    std::bitset<kWindowSize> is_free;
    std::vector<Detour> detours;
    std::size_t aimed = 0;
  };

  [[nodiscard]] std::size_t offset_of(LinkAddr address) const {
    return address - pieces_.front().address;
  }

  void set_free(Draft& draft, LinkAddr start, LinkAddr end) const {
    for (std::size_t i = offset_of(start); i < offset_of(end); ++i) draft.is_free.set(i);
  }

  void free_ignored_bytes(Draft& draft, const Piece& piece) const {
    set_free(draft, piece.address + (piece.size - piece.ignored_bytes), piece.end());
  }

  std::optional<Route> search(std::size_t index, Draft draft) {
    if (--steps_left_ < 0) return std::nullopt;
    const LinkAddr here = index < pieces_.size() ? pieces_[index].address : pieces_.back().end();
    while (draft.aimed < draft.detours.size() && draft.detours[draft.aimed].jump_end <= here) {
      if (!aim(draft, draft.detours[draft.aimed++])) return std::nullopt;
    }
    if (draft.aimed == draft.detours.size() && here > point_) return finish(draft, index);
    if (index == pieces_.size()) return std::nullopt;

    const bool may_abandon = licence_ >= Licence::abandon_neighbours && here != point_;
    const bool is_point = request_.wanted.points.contains(here);
    const bool is_fired = is_point && can_fire_before(pieces_[index], draft);
    if (!is_point || is_fired || may_abandon) {
      Draft kept = draft;
      if (is_fired) kept.detours.back().fires_next = true;
      free_ignored_bytes(kept, pieces_[index]);
      if (auto route = search(index + 1, std::move(kept))) return route;
    }
    if (draft.detours.size() < most_detours_) return start_detour(index, draft);
    wanted_more_ = true;
    return std::nullopt;
  }

  // An instruction that must stay where it is can have its stub at the end of the detour before it.
  static bool can_fire_before(const Piece& piece, const Draft& draft) {
    const Piece* last = draft.detours.empty() ? nullptr : &draft.detours.back().pieces.back();
    return !piece.is_movable() && !piece.is_entry && last != nullptr && last->goes_on &&
           last->end() == piece.address;
  }

  std::optional<Route> start_detour(std::size_t first, const Draft& draft) {
    const Piece& head = pieces_[first];
    if (head.kind == Piece::Kind::call && head.address >= point_) {
      Draft led_off = draft;
      set_free(led_off, head.address + (head.size - 4), head.end());
      led_off.detours.push_back({.pieces = {head}, .jump_end = head.end()});
      return search(first + 1, std::move(led_off));
    }
    for (std::size_t end = first + 1; end <= pieces_.size() && may_move(pieces_[end - 1]); ++end) {
      const LinkAddr stretch_end = pieces_[end - 1].end();
      const std::size_t size = stretch_end - head.address;
      if (size > kLongestStretch) break;
      if (stretch_end > point_ || (stretch_end == point_ && !pieces_[end].is_movable())) {
        for (const JumpForm& form : kJumpForms) {
          if (request_.is_direct && (form.spares_stretch || form.size > 1)) continue;
          if (auto route = try_detour(first, end, form, draft)) return route;
        }
        if (size > kJumpSize) break;  // a longer one would free nothing of use
        if (auto route = try_short_jump(first, end, draft)) return route;
      } else if (licence_ >= Licence::hop && draft.detours.empty() && size >= 2 * kJumpSize) {
        return try_detour(first, end, kPlainJump, draft);  // only to have bytes to spare
      }
      if (!pieces_[end - 1].goes_on || (end < pieces_.size() && pieces_[end].is_entry)) break;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool may_move(const Piece& piece) const {
    return piece.is_movable() &&
           (piece.kind != Piece::Kind::touchy || licence_ >= Licence::move_touchy ||
            request_.wanted.points.contains(piece.address));
  }

  std::optional<Route> try_detour(std::size_t first, std::size_t end, const JumpForm& form,
                                  const Draft& before) {
    Detour detour{.pieces = {&pieces_[first], pieces_.data() + end},
                  .jump_end = pieces_[first].address + (form.size + 4),
                  .can_be_undone = form.spares_stretch};
    const LinkAddr stretch_end = detour.pieces.back().end();
    const std::size_t size = stretch_end - detour.start();
    if (form.size > size || (size == 1 && !form.spares_stretch)) return std::nullopt;
    const auto is_overwritten_marker = [&](const Piece& piece) {
      return piece.is_marker && piece.address < detour.jump_end && !form.spares_stretch;
    };
    if (licence_ < Licence::overwrite_markers &&
        std::any_of(detour.pieces.begin(), detour.pieces.end(), is_overwritten_marker)) {
      return std::nullopt;
    }
    Draft draft = before;
    std::copy_n(form.opcode.begin(), form.size, &draft.bytes[offset_of(detour.start())]);
    if (form.spares_stretch) {
      for (const Piece& piece : detour.pieces) free_ignored_bytes(draft, piece);
    } else {
      set_free(draft, detour.start() + form.size, stretch_end);
    }
    if (!draft.detours.empty() && draft.detours.back().jump_end > detour.start()) {
      detour.can_be_undone = false;
    }
    draft.detours.push_back(std::move(detour));
    return search(end, std::move(draft));
  }

  // Its own jump goes in the nearest bytes before it that no other has a use for.
  std::optional<Route> try_short_jump(std::size_t first, std::size_t end, const Draft& before) {
    Detour detour{.pieces = {&pieces_[first], pieces_.data() + end}};
    const std::size_t start = offset_of(detour.start());
    if (licence_ < Licence::hop || detour.pieces.back().end() - detour.start() < 2)
      return std::nullopt;
    const bool is_pending = before.aimed < before.detours.size();
    std::size_t spare = is_pending ? offset_of(before.detours[before.aimed].start()) : start;
    for (std::size_t found = 0; found < kJumpSize; found = before.is_free[spare] ? found + 1 : 0) {
      if (spare == 0 || start + 2 - --spare > 128) return std::nullopt;
    }
    Draft draft = before;
    for (std::size_t i = 0; i < kJumpSize; ++i) draft.is_free.reset(spare + i);
    draft.bytes[spare] = 0xe9;
    draft.bytes[start] = 0xeb;
    draft.bytes[start + 1] = static_cast<std::uint8_t>(spare - (start + 2));
    set_free(draft, detour.start() + 2, detour.pieces.back().end());
    detour.jump_end = pieces_.front().address + (spare + kJumpSize);
    draft.detours.insert(draft.detours.begin(), std::move(detour));
    ++draft.aimed;  // straight at its copy
    return search(end, std::move(draft));
  }

  bool aim(Draft& draft, Detour& detour) const {
    const std::size_t field = offset_of(detour.jump_end) - 4;
    std::bitset<4> is_free;
    for (std::size_t i = 0; i < 4; ++i) {
      is_free[i] = draft.is_free[field + i];
      draft.is_free.reset(field + i);
    }
    // No opcode lies among these bytes then, so no other jump borrows them.
    if (is_free.all() || request_.is_direct) return is_free.all();
    const auto lands_with = [&](std::uint32_t distance) {
      for (std::size_t i = 0; i < 4; ++i) {
        if (is_free[i]) draft.bytes[field + i] = distance >> 8 * i & 0xff;
      }
      return take_landings(draft, detour);
    };
    if (is_free.none()) return lands_with(0);
    if (is_free[3] && lands_with(request_.room.next() - (detour.jump_end + request_.wanted.bias)))
      return true;
    static const std::vector<std::uint32_t> kDistances = far_distances();
    return std::any_of(kDistances.begin(), kDistances.end(), lands_with);
  }

  bool take_landings(const Draft& draft, Detour& detour) const {
    detour.landings.clear();
    for (const RuntimeAddr landing : landings_of(detour, pieces_, original_, draft.bytes,
                                                 request_.wanted.bias, Breakpoints::none)) {
      const auto is_in_the_way = [&](const Detour& other) {
        return std::any_of(other.landings.begin(), other.landings.end(), [&](RuntimeAddr taken) {
          const bool can_be_parted =
              licence_ >= Licence::hop && landing - taken == detour.jump_end - other.jump_end;
          return !can_be_parted && std::min(taken - landing, landing - taken) < kLandingSize;
        });
      };
      if (!request_.room.is_free(landing_range(landing)) ||
          std::any_of(draft.detours.begin(), draft.detours.end(), is_in_the_way)) {
        return false;
      }
      detour.landings.push_back(landing);
    }
    return true;
  }

  std::optional<Route> finish(Draft& draft, std::size_t end) const {
    Route route{.detours = std::move(draft.detours)};
    part_landings(route);
    if (!request_.room.has_room_for(route)) return std::nullopt;
    LinkAddr start = point_;
    for (const Detour& detour : route.detours) {
      start = std::min({start, detour.start(), detour.jump_end + -kJumpSize});
    }
    std::copy_if(pieces_.data(), pieces_.data() + end, std::back_inserter(route.pieces),
                 [&](const Piece& piece) { return piece.end() > start; });
    const std::size_t from = offset_of(route.start());
    const std::size_t to = offset_of(route.pieces.back().end());
    route.original.assign(original_.data() + from, original_.data() + to);
    route.bytes.assign(draft.bytes.data() + from, draft.bytes.data() + to);
    if (request_.wanted.is_live && !changes_one_page(route)) return std::nullopt;
    return route;
  }

  static bool changes_one_page(const Route& route) {
    std::set<std::uint64_t> pages;
    for (std::size_t i = 0; i < route.bytes.size(); ++i) {
      if (route.bytes[i] != route.original[i]) pages.insert(raw(route.start() + i) / page_size());
    }
    for (const Detour& detour : route.detours) {
      if (!detour.landings.empty()) continue;
      for (const int back : {-4, -1}) pages.insert(raw(detour.jump_end + back) / page_size());
    }
    return pages.size() <= 1;
  }

  const RouteRequest& request_;
  LinkAddr point_;
  const std::vector<Piece>& pieces_;
  Bytes original_;
  Licence licence_;
  std::size_t most_detours_ = 0;
  bool wanted_more_ = false;
  int steps_left_ = kStepsPerSearch;
};

}  // namespace

std::optional<Route> search_route(const RouteRequest& request, const Window& window,
                                  Licence licence) {
  return RouteSearch(request, window, licence).run();
}

}  // namespace sdt::inprocess
