// The reader of the shared memory, against writers that follow the rules and writers that do not.
#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "source/inprocess/address_space.h"
#include "source/inprocess/ring_reader.h"

namespace sdt::inprocess {
namespace {

using testing::ElementsAre;

constexpr sdt_geometry kSmall{.slot_count = 4, .pool_count = 64, .chunk_size = 512};
constexpr std::uint32_t kOwnerSize = 56;
constexpr std::uint32_t kLink = HIT_RECORD_LINK << HIT_FIELD_BITS;

class Rings : public testing::Test, public RingSink {
 protected:
  void on_owner(std::uint32_t, const RingOwner&) override {}
  void on_gap(std::uint32_t) override { seen_.emplace_back("gap"); }
  bool on_hit(const RawHit& hit) override {
    seen_.push_back(std::to_string(hit.queue) + "@" + std::to_string(hit.time));
    return true;
  }

  sdt_slot& slot(std::uint32_t index) { return memory_.shared().slots[index]; }

  void put(std::uint32_t index, const hit_record& record, std::uint64_t advance) {
    std::memcpy(memory_.chunks() + slot(index).head, &record, sizeof record);
    slot(index).head += advance;
  }
  void hit(std::uint32_t index, std::uint64_t time) { put(index, {7, 16, time}, 16); }
  void link(std::uint32_t index, std::uint64_t chunk, std::uint32_t tag = kLink) {
    put(index, {tag, 16, chunk}, 0);
    slot(index).head = chunk * kSmall.chunk_size;
  }
  std::uint32_t add_thread() {
    const std::uint32_t index = memory_.shared().slots_used++;
    slot(index).head = (kSmall.pool_count + index) * kSmall.chunk_size;
    put(index, {HIT_RECORD_OWNER << HIT_FIELD_BITS, kOwnerSize, 1}, kOwnerSize);
    return index;
  }

  RingMemory memory_{kSmall};
  RingReader reader_{memory_, *this};
  std::vector<std::string> seen_;
};

TEST_F(Rings, MergesThreadsByTimeAndKeepsToItsBudget) {
  const auto first = add_thread();
  const auto second = add_thread();
  for (const int time : {10, 11, 40}) hit(first, time);
  for (const int time : {20, 50}) hit(second, time);
  reader_.read(2 * kOwnerSize + 16 + 16);
  EXPECT_THAT(seen_, ElementsAre("0@10", "0@11"));
  reader_.read(SIZE_MAX);
  EXPECT_THAT(seen_, ElementsAre("0@10", "0@11", "1@20", "0@40", "1@50"));
  EXPECT_EQ(reader_.damaged(), 0);
}

TEST_F(Rings, FollowsLinksAndFreesTheChunkBehind) {
  const auto thread = add_thread();
  hit(thread, 10);
  link(thread, 5, HIT_RECORD_LINK_AFTER_GAP << HIT_FIELD_BITS);
  hit(thread, 20);
  EXPECT_EQ(memory_.shared().free_chunks[1], 0);
  reader_.read(SIZE_MAX);
  EXPECT_THAT(seen_, ElementsAre("0@10", "gap", "0@20"));
  EXPECT_EQ(memory_.shared().free_chunks[1], 1);
}

TEST_F(Rings, CountsDamageAndGoesOnAfterIt) {
  const struct {
    const char* why;
    hit_record record;
  } cases[] = {{"no size", {7, 0, 1}},
               {"an odd size", {7, 17, 1}},
               {"longer than a chunk", {7, 512, 1}},
               {"from the far future", {7, 16, UINT64_MAX}},
               {"from the far future, in ticks", {7, 16, INT64_MAX}},
               {"a link past the end", {kLink, 16, 1000}},
               {"a link to another thread's chunk", {kLink, 16, 65}}};
  const auto thread = add_thread();
  for (const auto& c : cases) {
    const std::uint64_t before = reader_.damaged();
    seen_.clear();
    put(thread, c.record, 16);
    reader_.read(SIZE_MAX);
    hit(thread, 10);
    reader_.read(SIZE_MAX);
    EXPECT_THAT(seen_, ElementsAre("gap", "0@10")) << c.why;
    EXPECT_EQ(reader_.damaged(), before + 1) << c.why;
  }
}

TEST_F(Rings, LeavesACycleOfLinks) {
  const auto thread = add_thread();
  link(thread, 5);
  link(thread, 5);
  slot(thread).head = 6 * kSmall.chunk_size;
  reader_.read(SIZE_MAX);
  EXPECT_EQ(reader_.damaged(), 1);
}

TEST(AddressSpace, FindsOnlyFreePagesWithinAJumpOfTheCode) {
  std::mt19937_64 random(4);
  for (int round = 0; round < 500; ++round) {
    std::vector<Mapping> mappings;
    RuntimeAddr next{round % 2 == 0 ? 0x400000 : 0x7f00'0000'0000U};
    for (int i = 0; i < 8; ++i) {
      const RuntimeAddr start = next + (random() % 64 << random() % 28 & ~0xfffU);
      next = start + (page_size() << random() % 18);
      mappings.push_back({.start = start, .end = next});
    }
    const Mapping& code = mappings[random() % mappings.size()];
    const auto found = AddressSpace(mappings, 0).find_near({code.start, code.end}, 20000);
    ASSERT_TRUE(found) << round;
    EXPECT_EQ(found->size(), 5 * page_size());
    EXPECT_LT(std::max(found->end, code.end) - std::min(found->start, code.start), 1U << 31);
    for (const Mapping& other : mappings) {
      EXPECT_TRUE(found->end <= other.start || other.end <= found->start) << round;
    }
  }
}

TEST(AddressSpace, LeavesTheStackRoomToGrow) {
  const RuntimeAddr top{0x7fff'0000'0000};
  const AddressSpace space({{.start = top + -0x21000, .end = top, .path = "[stack]"}}, 8 << 20);
  EXPECT_FALSE(space.is_free({top + -(8 << 20), top + -(8 << 20) + 5}));
  EXPECT_TRUE(space.is_free({top + -(10 << 20), top + -(10 << 20) + 5}));
  EXPECT_FALSE(space.is_free({RuntimeAddr{} + -2, RuntimeAddr{3}})) << "it wraps";
}

}  // namespace
}  // namespace sdt::inprocess
