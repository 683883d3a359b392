// The unwinder, over made-up frames and call frame information.
#include "stack/unwinder.h"

#include <dwarf.h>
#include <gmock/gmock.h>
#include <malloc.h>

#include <random>

#include "made_up_module.h"
#include "stack/frame_rules.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using Words = std::vector<std::uint64_t>;

constexpr std::uint64_t kStackStart = 0x7000'0000;
constexpr std::size_t kBp = 6;
constexpr std::size_t kSp = 7;
constexpr std::size_t kPc = 16;

StackSnapshot snapshot_of(const Words& words, std::uint64_t pc = kCodeStart) {
  StackSnapshot snapshot{
      .bytes = {reinterpret_cast<const std::uint8_t*>(words.data()), words.size() * 8}};
  snapshot.registers[kSp] = kStackStart;
  snapshot.registers[kPc] = pc;
  return snapshot;
}

TEST(FrameRules, AnExpressionGivesItsValueOrNothing) {
  const FrameRules::Operation one{DW_OP_lit1};
  const FrameRules::Operation deref{DW_OP_deref};
  const struct {
    const char* why;
    FrameRules::Expression expression;
    std::optional<std::uint64_t> want;
  } cases[] = {{"a register and an offset", {{DW_OP_bregx, kSp, 16}}, kStackStart + 16},
               {"the last word of the stack", {{DW_OP_breg7, 8}, deref}, 22},
               {"a word that ends past the stack", {{DW_OP_breg7, 9}, deref}, {}},
               {"a word below the stack", {{DW_OP_breg7, ~0ULL}, deref}, {}},
               {"the order of operands", {{DW_OP_lit5}, {DW_OP_lit3}, {DW_OP_minus}}, 2},
               {"a comparison is signed", {{DW_OP_consts, ~0ULL}, one, {DW_OP_ge}}, 0},
               {"a drop", {{DW_OP_lit7}, one, {DW_OP_drop}}, 7},
               {"a register that was not captured", {{DW_OP_bregx, kStackRegisterCount}}, {}},
               {"too few operands", {one, {DW_OP_plus}}, {}},
               {"too many values", FrameRules::Expression(9, one), {}},
               {"no operation", {}, {}},
               {"a jump, which could loop", {one, one, {DW_OP_skip, ~2ULL}}, {}},
               {"a division, which could trap", {one, {DW_OP_lit0}, {DW_OP_div}}, {}}};
  const Words words{11, 22};
  for (const auto& c : cases) {
    FrameRegisters frame(snapshot_of(words), 8);
    const bool has_stepped = FrameRules{.frame_address = c.expression}.step(frame);
    EXPECT_EQ(has_stepped ? std::optional(frame.sp()) : std::nullopt, c.want) << c.why;
  }
}

TEST(FrameRules, AFramePointerLeadsToTheCallerInBothWordSizes) {
  const Words wide{0, 0x5000, 0x1234};
  const Words narrow{0, 0x1234'0000'5000};
  for (const std::uint8_t word_size : {8, 4}) {
    StackSnapshot snapshot = snapshot_of(word_size == 8 ? wide : narrow);
    snapshot.registers[kBp] = kStackStart + 8;
    FrameRegisters frame(snapshot, word_size);
    const FrameRules rules = FrameRules::by_frame_pointer(word_size, std::uint64_t{2} * word_size);
    ASSERT_TRUE(rules.step(frame));
    EXPECT_EQ(raw(frame.pc()), 0x1234U);
    EXPECT_EQ(frame.sp(), kStackStart + 8 + 2 * word_size);
    EXPECT_FALSE(rules.step(frame)) << "the caller's frame pointer is outside the snapshot";
  }
}

// The frames' distances from the start of the code, "?" for one outside, and "cut".
std::vector<std::string> unwound(const std::string& program, const Words& words) {
  Unwinder unwinder;
  unwinder.learn(kNoProcess, {made_up_module(frame_table(program))});
  const Stack& stack = unwinder.unwind(kNoProcess, snapshot_of(words));
  std::vector<std::string> places;
  for (const StackFrame& frame : stack.frames) {
    places.push_back(frame.module.empty() ? "?" : std::to_string(frame.offset - kCodeStart));
  }
  if (stack.is_cut) places.emplace_back("cut");
  return places;
}

TEST(Unwinder, FollowsTheRulesAndSaysWhereItHadToStop) {
  const std::string two_words = "\x0e\x10";             // DW_CFA_def_cfa_offset 16
  const std::string outermost_from_8 = "\x48\x07\x10";  // advance, then an undefined pc
  const std::string falling = "\x13\x01\x09\x10\x10";   // the frame is at %rsp - 8; pc stays
  EXPECT_THAT(unwound("", {kCodeStart + 5, kCodeStart + 9, 0}), ElementsAre("0", "5", "9"));
  EXPECT_THAT(unwound(two_words, {7, kCodeStart + 5, 7, 0}), ElementsAre("0", "5"));
  EXPECT_THAT(unwound(outermost_from_8, {kCodeStart + 8, kCodeStart + 9, 7}),
              ElementsAre("0", "8", "9"))
      << "a return address stands for the call before it";
  EXPECT_THAT(unwound("", {kCodeStart + 5}), ElementsAre("0", "5", "cut"));
  EXPECT_THAT(unwound("", {7, 0}), ElementsAre("0", "?", "cut"));
  EXPECT_THAT(unwound(falling, {0}), ElementsAre("0", "cut"));
  EXPECT_THAT(unwound("\x3f", {0}), ElementsAre("0", "cut")) << "an unknown instruction";
}

TEST(Unwinder, AFrameThatIsItsOwnCallerIsCut) {
  // The frame is at %rsp, and the caller's pc is the word there.
  EXPECT_THAT(unwound("\x0e\0\x90\0"s, {kCodeStart + 5}), ElementsAre("0", "5", "cut"));
}

TEST(Unwinder, AStackEndsAtTheBound) {
  const std::vector<std::string> places =
      unwound("", std::vector<std::uint64_t>(2 * Unwinder::kMaxFrames, kCodeStart + 5));
  EXPECT_EQ(places.size(), Unwinder::kMaxFrames + 1);
  EXPECT_EQ(places.back(), "cut");
}

TEST(Unwinder, AnExpressionPastTheBoundIsNotRun) {
  const auto program = [](std::size_t operations) {
    std::string expression = "\x77\x08";               // DW_OP_breg7 8
    while (--operations > 0) expression += "\x23\0"s;  // DW_OP_plus_uconst 0
    return "\x0f"s + static_cast<char>(expression.size() | 0x80) + '\1' + expression;
  };
  EXPECT_THAT(unwound(program(FrameRules::kLongestExpression), {0}), ElementsAre("0"));
  EXPECT_THAT(unwound(program(FrameRules::kLongestExpression + 1), {0}), ElementsAre("0", "cut"));
}

TEST(Unwinder, AChildKnowsItsParentsCodeUntilItIsForgotten) {
  const Pid child{raw(kNoProcess) - 1};
  const Words words{0};
  Unwinder unwinder;
  unwinder.learn(kNoProcess, {made_up_module(frame_table(""))});
  unwinder.inherit(child, kNoProcess);
  unwinder.forget(kNoProcess);
  EXPECT_FALSE(unwinder.unwind(child, snapshot_of(words)).is_cut);
  EXPECT_TRUE(unwinder.unwind(kNoProcess, snapshot_of(words)).is_cut);
}

TEST(Unwinder, EverNewAddressesGiveRightStacksInBoundedMemory) {
  Unwinder unwinder;
  unwinder.learn(kNoProcess, {made_up_module(frame_table(""))});
  const std::size_t before = ::mallinfo2().uordblks;
  Words words(1000);
  for (std::uint64_t address = kCodeStart; address < kCodeStart + 800'000;) {
    for (std::uint64_t& word : words) word = ++address;
    const Stack& stack = unwinder.unwind(kNoProcess, snapshot_of(words));
    ASSERT_EQ(stack.frames.size(), words.size() + 1);
    ASSERT_EQ(stack.frames.back().offset, address);
    ASSERT_LT(::mallinfo2().uordblks, before + 2 * Unwinder::kMaxCachedBytes);
  }
}

TEST(Unwinder, RandomRulesAndStacksEndWithinTheBounds) {
  std::mt19937 random(1);
  std::size_t deep = 0;
  for (int round = 0; round < (wants_full_matrix() ? 20'000 : 1000); ++round) {
    // Bytes under 0x80 keep register numbers small, for each of which libdw allocates.
    std::string program(random() % 8, '\0');
    for (char& byte : program) byte = static_cast<char>(random() % (round % 2 != 0 ? 0x17 : 0x80));
    Words words(random() % 64);
    for (std::uint64_t& word : words) {
      word = (random() % 8 != 0 ? kCodeStart : kStackStart) + random() % 256;
    }
    const std::vector<std::string> places = unwound(program, words);
    ASSERT_LE(places.size(), Unwinder::kMaxFrames + 1) << round;
    ASSERT_EQ(places.front(), "0") << round;
    deep += places.size() > 3 ? 1 : 0;
  }
  EXPECT_GT(deep, 100U);
}

}  // namespace
}  // namespace sdt::test
