// Waves of threads write through tiny chunks, so that chunks and slots change hands all the time.
// Every hit must arrive whole and in its thread's order, or be counted as lost.
#include <array>
#include <atomic>
#include <cstdio>
#include <thread>

#include "source/inprocess/ring_reader.h"

extern "C" {
#include "writer.h"
}

namespace {

using namespace sdt::inprocess;

constexpr sdt_geometry kGeometry{.slot_count = 16, .pool_count = 64, .chunk_size = 256};
constexpr std::uint64_t kWaves = 12;
constexpr std::uint64_t kThreadsInWave = 3;
constexpr std::uint64_t kHitsOfThread = 3000;

struct Checker : RingSink {
  void on_owner(std::uint32_t, const RingOwner&) override {}
  void on_gap(std::uint32_t) override {}
  bool on_hit(const RawHit& hit) override {
    const auto values = hit.record.subspan(hit_words_at(2) / 8);
    if (values.size() != 2 || values[1] != ~values[0]) return false;
    std::uint64_t& next = next_of_thread.at(values[0] / kHitsOfThread);
    if (values[0] < next) return false;
    next = values[0] + 1;
    ++delivered;
    return true;
  }

  std::array<std::uint64_t, kWaves * kThreadsInWave> next_of_thread{};
  std::uint64_t delivered = 0;
};

void write_hits(std::uint64_t thread) {
  for (std::uint64_t i = thread * kHitsOfThread; i < (thread + 1) * kHitsOfThread; ++i) {
    write_hit(i, ~i);
    if (i % 100 == 0) std::this_thread::yield();
  }
}

void run_waves() {
  for (std::uint64_t wave = 0; wave < kWaves; ++wave) {
    std::array<std::thread, kThreadsInWave> threads;
    for (std::uint64_t i = 0; i < kThreadsInWave; ++i) {
      threads[i] = std::thread(write_hits, wave * kThreadsInWave + i);
    }
    for (std::thread& thread : threads) thread.join();
  }
}

}  // namespace

int main() {
  const RingMemory memory(kGeometry);
  start_writing(&memory.shared(), &kGeometry);
  Checker checker;
  RingReader reader(memory, checker);
  // The reader starts no writer itself: that would order its reads before their writes.
  std::atomic<bool> is_done = false;
  std::thread waves([&is_done] {
    run_waves();
    is_done = true;
  });
  while (!is_done) {
    if (reader.read(SIZE_MAX) == 0) std::this_thread::yield();
  }
  waves.join();
  reader.read(SIZE_MAX);
  std::uint64_t lost = 0;
  for (const auto& stripe : memory.shared().store.losses[0]) {
    lost += stripe[HIT_LOST_EVENTS] + stripe[HIT_LOST_THREADS_FULL];
  }
  std::printf("%lu delivered, %lu lost, %lu damaged\n", checker.delivered, lost, reader.damaged());
  const bool adds_up = checker.delivered + lost == kWaves * kThreadsInWave * kHitsOfThread;
  return adds_up && reader.damaged() == 0 ? 0 : 1;
}
