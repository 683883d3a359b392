#include <gtest/gtest.h>

#include <random>

#include "route_oracle.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

using namespace inprocess;
using Offsets = std::set<std::size_t>;

constexpr std::uint64_t kFixedAddress = 0x401000;
constexpr std::uint64_t kHighAddress = 0x5555'5555'5000;

// In hex, as in "m90 >c3": "m" marks a marker, "i" another instruction to trace, and ">" an entry.
MadeUpCode code_of(const std::string& listing, std::uint64_t address) {
  MadeUpCode code{.address = address};
  for (std::size_t i = 0; i < listing.size(); ++i) {
    if (listing[i] == 'm') code.markers.insert(code.bytes.size());
    if (listing[i] == 'i') code.instructions.insert(code.bytes.size());
    if (listing[i] == '>') code.entries.insert(code.bytes.size());
    if (std::isxdigit(listing[i]) == 0) continue;
    code.bytes.push_back(std::stoi(listing.substr(i++, 2), nullptr, 16));
  }
  return code;
}

std::vector<Piece> moved_pieces(const PlannedCode& planned) {
  std::vector<Piece> moved;
  for (const Route& route : planned.routes) {
    for (const Detour& detour : route.detours) {
      moved.insert(moved.end(), detour.pieces.begin(), detour.pieces.end());
    }
  }
  return moved;
}

TEST(Routes, ReachEveryMarkerAtAnyAddress) {
  const struct {
    const char* why;
    const char* listing;
  } cases[] = {
      {"side by side", "m90 m90 m90 m90 m90 m90 m90 m90 m90 m90 31c0 c3"},
      {"on a five-byte NOP at the end", "m0f1f440000 c3"},
      {"before a five-byte NOP", "m90 >0f1f440000 c3"},
      {"before a ten-byte NOP", "m90 >662e0f1f840000000000 c3"},
      {"at the end of the code", "b801000000 m90 c3"},
      {"alone in the last two bytes", "b801000000 b902000000 c3 >m90 c3"},
      {"before the next function", "m90 c3 >b801000000 c3"},
      {"between two calls", "e800000000 m90 e8f5ffffff c3"},
      {"before a load that is relative to itself", "m90 >8b0500200000 c3"},
      {"before a branch with no long form", "m90 4889df e3fa b801000000 c3"},
      {"skipped by a branch", "85ff 7401 m90 31c0 31d2 c3"},
      {"before a system call", "b83c000000 m90 0f05 31c0 c3"},
  };
  for (const auto& c : cases) {
    for (const std::uint64_t address : {kFixedAddress, kHighAddress}) {
      const MadeUpCode code = code_of(c.listing, address);
      const PlannedCode planned = plan_and_check(code);
      EXPECT_EQ(planned.fault, "") << c.why;
      EXPECT_EQ(planned.reached, code.markers) << c.why << " at " << std::hex << address;
    }
  }
}

TEST(Routes, ReachInstructionsOfEveryKindByDirectJumps) {
  const struct {
    const char* why;
    const char* listing;
  } cases[] = {
      {"an entry and a return in one detour", "i55 4889e5 31c0 5d ic3"},
      {"a return after enough code", "b801000000 >4883c408 ic3"},
      {"a load that may fault", "i8b07 83c001 ic3"},
      {"a call at an entry", ">ie800000000 c3"},
      {"a system call, which stays", "b83c000000 i0f05 c3"},
      {"a call through a register, which stays", "4889df 31f6 iffd0 c3"},
      {"a conditional tail call", "85ff >i0f8500000000 c3"},
      {"two bytes, by a hop", "b801000000 b902000000 >5b ic3"},
  };
  for (const auto& c : cases) {
    const MadeUpCode code = code_of(c.listing, kFixedAddress);
    const PlannedCode planned = plan_and_check(code);
    EXPECT_EQ(planned.fault, "") << c.why;
    EXPECT_EQ(planned.reached, code.instructions) << c.why;
    EXPECT_TRUE(landing_pages(planned.routes).empty()) << c.why;
  }
}

TEST(Routes, ReachARowOfMarkersThatAreAllEntries) {
  std::string row;
  for (int length = 1; length <= 40; ++length) {
    row += ">m90 ";
    const MadeUpCode code = code_of(row + ">b801000000 c3", kHighAddress);
    const PlannedCode planned = plan_and_check(code);
    EXPECT_EQ(planned.fault, "") << length;
    EXPECT_EQ(planned.reached, code.markers) << length;
  }
}

TEST(Routes, ChangeOneByteWhereThatIsEnough) {
  for (const char* listing : {"m90 4889df 5b c3", "m90 >0f1f440000 c3", "m0f1f440000 c3"}) {
    const PlannedCode planned = plan_and_check(code_of(listing, kHighAddress));
    ASSERT_EQ(moved_pieces(planned).size(), 1) << listing;
    EXPECT_TRUE(planned.routes[0].detours[0].can_be_undone) << listing;
  }
}

TEST(Routes, AvoidMovingWhatMayFault) {
  const PlannedCode planned =
      plan_and_check(code_of("b801000000 m90 8b8700000000 c3", kHighAddress));
  EXPECT_EQ(planned.reached, Offsets{5});
  for (const Piece& piece : moved_pieces(planned)) EXPECT_NE(piece.kind, Piece::Kind::touchy);
}

TEST(Routes, LeaveOutAMarkerThatNothingReaches) {
  const PlannedCode planned =
      plan_and_check(code_of("m90 >0f05 >5b >c3 >b801000000 m90 c3", kFixedAddress));
  EXPECT_EQ(planned.fault, "");
  EXPECT_EQ(planned.reached, Offsets{10});
}

TEST(Routes, HaveALandingForABreakpointOnEachBorrowedInstruction) {
  const PlannedCode planned = plan_and_check(code_of("m90 4889df 5b c3", kHighAddress));
  std::set<std::uint32_t> distances;
  for (const RuntimeAddr landing : planned.routes.at(0).detours.at(0).landings) {
    distances.insert(raw(landing) - (kHighAddress + 5));
  }
  EXPECT_EQ(distances, (std::set<std::uint32_t>{0x5bdf8948, 0x5bdf89cc, 0xccdf8948, 0xccdf89cc}));
}

TEST(Routes, KeepTheMeaningOfRandomCode) {
  std::size_t markers = 0;
  std::size_t reached = 0;
  for (unsigned seed = 0; seed < (wants_full_matrix() ? 5000 : 200); ++seed) {
    std::mt19937 random(seed);
    MachineCode input(60);
    for (std::uint8_t& byte : input) byte = random();
    const MadeUpCode code = make_up_code(input);
    const PlannedCode planned = plan_and_check(code);
    ASSERT_EQ(planned.fault, "") << "seed " << seed;
    markers += code.markers.size() + code.instructions.size();
    reached += planned.reached.size();
  }
  EXPECT_GT(reached, markers * 9 / 10);
}

}  // namespace
}  // namespace sdt::test
