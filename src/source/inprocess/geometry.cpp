#include "source/inprocess/geometry.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/pages.h"
#include "query/limits.h"
#include "source/inprocess/hit_clock.h"
#include "source/inprocess/pid_translator.h"
#include "source/inprocess/shared_memory.h"
#include "source/store_reader.h"

namespace sdt::inprocess {
namespace {

constexpr std::size_t kSmallestChunk = 64 << 10;
constexpr std::uint32_t kUsualBlock = 16 << 10;
constexpr std::size_t kPoolBytes = kSmallestChunk * SDT_MAX_POOL;
constexpr std::size_t kMostBytesOfSlots = 512 << 20;
constexpr std::size_t kFewestSlots = 1024;
constexpr std::uint64_t kLargestHeap = std::uint64_t{1} << 30;
constexpr std::uint32_t kMostStrings = 12;
// Under a limit. So many slots have a window of counters, and so many chunks a word of bits.
constexpr std::uint32_t kSmallestCount = 64;
constexpr std::uint64_t kSmallestHeap = 4 << 20;
constexpr std::uint64_t kShareOfAddressSpace = 4;

std::uint64_t limit_on(int resource) {
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  ::getrlimit(resource, &limit);
  return limit.rlim_cur;
}

// A record must fit a chunk, with a link after it.
std::size_t bytes_for(const hit_limits& limits) {
  return HIT_MAX_HEAD + limits.area_size + sizeof(hit_record);
}

hit_limits choose_limits(const Planner& planner) {
  for (std::uint32_t strings = kMostStrings;; --strings) {
    const hit_limits limits = make_limits(planner, {strings, strings}, kStackSnapshotBytes);
    if (bytes_for(limits) <= SDT_WINDOW_SIZE) return limits;
  }
}

void note_uses(const Planner& planner, sdt_geometry& geometry) {
  for (std::size_t i = 0; i < planner.questions().size(); ++i) {
    const Question& question = planner.questions()[i];
    const bool makes_events = question.answer == Question::Answer::events;
    geometry.used_tables |= std::uint64_t{question.has_table()} << i;
    geometry.uses_queues |=
        question.kept_bytes == 0 && (makes_events || question.stack || question.reports_open);
    if (question.kept_bytes != 0) {
      const bool has_long_records =
          question.stack || planner.options().string_size > kDefaultStringSize;
      geometry.kept_question = i + 1;
      geometry.block_size = has_long_records ? geometry.chunk_size : kUsualBlock;
      geometry.block_count = std::max<std::uint64_t>(question.kept_bytes / geometry.block_size, 2);
    }
    geometry.uses_heap |= !question.only_counts_sites();
    geometry.uses_clock |= makes_events || question.has_pairs;
    geometry.tells_of_names |= question.needs_names();
    if (question.counts_by_site()) geometry.counter_count = SDT_COUNTERS;
  }
}

}  // namespace

sdt_geometry choose_geometry(const Planner& planner) {
  const hit_limits limits = choose_limits(planner);
  const std::size_t chunk = std::max(kSmallestChunk, std::bit_ceil(bytes_for(limits)));
  const std::size_t slots =
      std::clamp<std::size_t>(kMostBytesOfSlots / chunk, kFewestSlots, SDT_MAX_SLOTS);
  sdt_geometry geometry{.slot_count = static_cast<std::uint32_t>(slots),
                        .pool_count = static_cast<std::uint32_t>(kPoolBytes / chunk),
                        .chunk_size = static_cast<std::uint32_t>(chunk),
                        .use_tsc = tsc_is_reliable(),
                        .test_count = static_cast<std::uint32_t>(planner.tests().size()),
                        .pid_namespace = own_pid_namespace(),
                        .limits = limits};
  ::getentropy(&geometry.hash_seed, sizeof geometry.hash_seed);
  geometry.has_budget = planner.options().has_budget;
  note_uses(planner, geometry);
  const std::uint64_t room =
      std::min({limit_on(RLIMIT_AS) / kShareOfAddressSpace, limit_on(RLIMIT_FSIZE),
                std::uint64_t{SDT_MAX_WINDOWS} * SDT_WINDOW_SIZE});
  geometry.page_size = page_size();
  for (std::uint64_t heap = kLargestHeap;; heap = std::max(kSmallestHeap, heap / 4)) {
    geometry.store = store_shape(planner.questions().size(), heap);
    if (planner.any(&Question::stack)) {
      geometry.unwind_words = std::min<std::uint64_t>(kUnwindWords, heap / 32);
    }
    if (file_size_for(geometry) <= room || geometry.slot_count <= kSmallestCount) return geometry;
    geometry.slot_count /= 2;
    geometry.pool_count = std::max(kSmallestCount, geometry.pool_count / 2);
  }
}

}  // namespace sdt::inprocess
