#include "catalog/call_layout.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace sdt {
namespace {

constexpr int kMostSurprises = 3;
constexpr int kMostOmitted = 2;
constexpr int kImpossible = 1000;
constexpr std::size_t kMostStates = 20'000;

constexpr std::string_view kUndecided =
    "it is not known how its type, or that of the result or an earlier argument, is passed";
constexpr std::string_view kContradicted =
    "DWARF and the calling convention disagree on where the arguments are";
constexpr std::string_view kMoved = "the compiler may have optimised it out or moved it";
constexpr std::string_view kOwnConvention =
    "the function has a calling convention of its own, and no DWARF places this value";

Sighting sighting_of(const CallFacts& facts, std::size_t index) {
  return index < facts.sightings.size() ? facts.sightings[index] : Sighting{};
}

// Step 0 places the result, and step N the Nth argument.
class LayoutSearch {
 public:
  LayoutSearch(const CallFacts& facts, std::size_t arguments, bool heeds_evidence)
      : facts_(facts),
        prototype_(*facts.prototype),
        steps_(arguments + 1),
        heeds_evidence_(heeds_evidence) {}

  // A place for each step; none if no layout fits.
  std::optional<std::vector<CallPlace>> run() {
    const CallCursor usual{.is_microsoft = prototype_.convention == Convention::microsoft};
    const CallCursor unmarked{.is_microsoft = true};
    const int of_usual = surprises_from(0, usual);
    const int of_unmarked = prototype_.convention == Convention::unstated &&
                                    processor_.has_unmarked_convention() && of_usual > 0
                                ? 1 + surprises_from(0, unmarked)
                                : kImpossible;
    const int fewest = std::min(of_usual, of_unmarked);
    if (fewest > kMostSurprises || surprises_.size() > kMostStates) return std::nullopt;
    std::set<CallCursor> cursors;
    if (of_usual == fewest) cursors.insert(usual);
    if (of_unmarked == fewest) cursors.insert(unmarked);
    std::vector<CallPlace> places;
    for (std::size_t step = 0; step < steps_; ++step) places.push_back(advance(step, cursors));
    return places;
  }

 private:
  // Takes every best move from `cursors`, and gives the place that those agree on.
  CallPlace advance(std::size_t step, std::set<CallCursor>& cursors) {
    std::optional<CallPlace> agreed;
    for (const CallCursor& cursor : std::exchange(cursors, {})) {
      for (const CallMove& move : moves(step, cursor)) {
        if (surprises_with(step, move) != surprises_from(step, cursor)) continue;
        cursors.insert(move.next);
        agreed = !agreed || *agreed == move.place ? move.place : CallPlace{};
      }
    }
    return agreed && agreed->number != CallCursor::kLost ? *agreed : CallPlace{};
  }

  [[nodiscard]] std::vector<CallMove> moves(std::size_t step, CallCursor cursor) const {
    if (step == 0) {
      if (!prototype_.result) return {{{CallPlace::Kind::nowhere}, cursor}};
      std::vector<CallMove> all = processor_.result_moves(*prototype_.result, cursor, prototype_);
      // Clang says how each class is passed, so a shifted argument has another cause.
      if (prototype_.is_by_llvm)
        std::erase_if(all, [](const CallMove& move) { return move.is_surprise; });
      return all;
    }
    std::vector<CallMove> all = fitting_moves(step, cursor);
    // Unoptimised, Clang's DWARF leaves out a class that comes by address and is not used.
    if (!prototype_.is_by_llvm || prototype_.is_optimised_by_llvm) return all;
    for (int omitted = 0; omitted < kMostOmitted; ++omitted) {
      cursor = processor_.argument_moves(passed_scalar({Kind::pointer}), cursor, prototype_)
                   .front()
                   .next;
      for (CallMove move : fitting_moves(step, cursor)) {
        if (!std::exchange(move.is_surprise, true)) all.push_back(move);
      }
    }
    return all;
  }

  [[nodiscard]] std::vector<CallMove> fitting_moves(std::size_t step, CallCursor cursor) const {
    const PassedType& type = prototype_.parameters[step - 1].type;
    const Sighting sighting = heeds_evidence_ ? sighting_of(facts_, step - 1) : Sighting{};
    const CallPlace& seen = sighting.place;
    const bool is_on_stack = seen.kind == CallPlace::Kind::on_stack;
    std::vector<CallMove> all = processor_.argument_moves(type, cursor, prototype_);
    if (seen.kind == CallPlace::Kind::unknown) return all;
    if (is_on_stack && all.front().next.stack == CallCursor::kLost)
      all = resumed(type, cursor, seen);
    std::erase_if(all, [&](const CallMove& move) {
      const bool is_its_home =
          cursor.is_microsoft && is_on_stack && seen.number == cursor.stack &&
          (seen.holds_address == move.place.holds_address || sighting.may_hold_address);
      return !is_its_home && !sighting.fits(move.place);
    });
    return all;
  }

  // A value that is seen on the stack shows how much of it the values before it have taken.
  [[nodiscard]] std::vector<CallMove> resumed(const PassedType& type, CallCursor cursor,
                                              const CallPlace& seen) const {
    if (cursor.stack == CallCursor::kLost) cursor.stack = seen.number;
    std::vector<CallMove> all = processor_.argument_moves(type, cursor, prototype_);
    for (CallMove& move : all) {
      if (move.place.number == CallCursor::kLost) move.place.number = seen.number;
    }
    return all;
  }

  // Whether the code uses a register in which this layout passes nothing.
  [[nodiscard]] bool leaves_register_unexplained(const CallCursor& last) const {
    if (!heeds_evidence_ || !facts_.prologue || prototype_.is_variadic ||
        steps_ <= prototype_.parameters.size()) {
      return false;
    }
    const auto is_read = [&](unsigned number) { return facts_.prologue->reads_register(number); };
    const auto unused = processor_.free_registers(last);
    return std::any_of(unused.begin(), unused.end(), is_read);
  }

  int surprises_with(std::size_t step, const CallMove& move) {
    return std::min(kImpossible, (move.is_surprise ? 1 : 0) + surprises_from(step + 1, move.next));
  }

  int surprises_from(std::size_t step, const CallCursor& cursor) {
    // It counts double, so that one surprise that explains it is the better answer.
    if (step == steps_) return leaves_register_unexplained(cursor) ? 2 : 0;
    if (const auto known = surprises_.find({step, cursor}); known != surprises_.end()) {
      return known->second;
    }
    int fewest = kImpossible;
    if (surprises_.size() > kMostStates) return fewest;
    for (const CallMove& move : moves(step, cursor)) {
      if (move.is_surprise && fewest == 0) continue;
      fewest = std::min(fewest, surprises_with(step, move));
    }
    return surprises_[{step, cursor}] = fewest;
  }

  const CallFacts& facts_;
  const Processor& processor_ = *facts_.processor;
  const Prototype& prototype_;
  std::size_t steps_;
  bool heeds_evidence_;
  std::map<std::pair<std::size_t, CallCursor>, int> surprises_;
};

// How many of the first parameters the compiler has surely left where the convention has them.
std::size_t conventional_parameters(const CallFacts& facts) {
  const auto& parameters = facts.prototype->parameters;
  if (facts.linkage == Linkage::exported) return parameters.size();
  if (facts.linkage == Linkage::clone) return 0;
  return std::find_if(parameters.begin(), parameters.end(),
                      [](const FormalParameter& each) {
                        return each.is_optimised_out && !each.type.is_empty();
                      }) -
         parameters.begin();
}

// After `a = b`, Clang's DWARF has both where the caller put `b`.
bool is_shared(const CallFacts& facts, const CallPlace& place) {
  return std::count_if(facts.sightings.begin(), facts.sightings.end(), [&](const Sighting& other) {
           return other.place.kind == place.kind && other.place.number == place.number;
         }) > 1;
}

SettledPlace by_sighting(const CallFacts& facts, std::size_t index, std::string_view doubt) {
  const Sighting seen = sighting_of(facts, index);
  const bool is_scalar = facts.prototype->parameters[index].type.form == PassedType::Form::scalar;
  // A number that is seen behind a pointer may have been assigned from there.
  const bool is_unclear =
      is_scalar ? seen.place.holds_address && !seen.is_sure : seen.may_hold_address;
  return {is_unclear || is_shared(facts, seen.place) ? CallPlace{} : seen.place, doubt};
}

// A function keeps a parameter that it does not use, but LLVM's callers need not pass it.
bool may_be_skipped(const CallFacts& facts, std::size_t index, const CallPlace& place) {
  if (!facts.prototype->is_optimised_by_llvm || index >= facts.sightings.size() ||
      place.kind == CallPlace::Kind::nowhere ||
      facts.sightings[index].place.kind != CallPlace::Kind::unknown) {
    return false;
  }
  if (place.kind == CallPlace::Kind::on_stack) {
    return !facts.prologue->reads_stack(place.number);
  }
  return !facts.prologue->reads_register(place.number);
}

CallLayout in_own_convention(const CallFacts& facts) {
  CallLayout layout{{{}, kOwnConvention}};
  const auto& result = facts.prototype->result;
  // Other conventions agree with C's on where a lone number or pointer comes back.
  if (result && result->form == PassedType::Form::scalar && !facts.is_go) {
    layout.result.place =
        facts.processor->result_moves(*result, {}, *facts.prototype).front().place;
  }
  for (std::size_t i = 0; i < facts.prototype->parameters.size(); ++i) {
    layout.arguments.push_back(by_sighting(facts, i, kOwnConvention));
  }
  return layout;
}

}  // namespace

CallLayout lay_out_call(const CallFacts& facts) {
  const Prototype& prototype = *facts.prototype;
  if (facts.is_go || prototype.convention == Convention::other) return in_own_convention(facts);
  const std::size_t conventional = conventional_parameters(facts);
  auto places = LayoutSearch(facts, conventional, true).run();
  const bool is_contradicted = !places;
  if (is_contradicted) places = LayoutSearch(facts, conventional, false).run();
  if (!places) places.emplace(conventional + 1);

  CallLayout layout{{places->front(), "it is not known how its type is passed"}};
  // Only Clang says how each class is passed.
  if (is_contradicted && !prototype.is_by_llvm && prototype.result &&
      prototype.result->form != PassedType::Form::scalar) {
    layout.result = {{}, kContradicted};
  }
  for (std::size_t i = 0; i < prototype.parameters.size(); ++i) {
    const CallPlace place = i < conventional ? (*places)[i + 1] : CallPlace{};
    const Sighting seen = sighting_of(facts, i);
    SettledPlace settled{place, kUndecided};
    if (i >= conventional || (is_contradicted && facts.linkage != Linkage::exported)) {
      settled = by_sighting(facts, i, kMoved);
    } else if (is_contradicted && !seen.fits(place)) {
      settled =
          seen.is_sure ? by_sighting(facts, i, kContradicted) : SettledPlace{{}, kContradicted};
    } else if (place.kind == CallPlace::Kind::unknown) {
      if (seen.place.holds_address) settled = by_sighting(facts, i, kUndecided);
    } else if (may_be_skipped(facts, i, place)) {
      settled = {{}, kMoved};
    }
    layout.arguments.push_back(settled);
  }
  return layout;
}

}  // namespace sdt
