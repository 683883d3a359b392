// Whatever a traced program writes to the shared memory, reading it ends, and stays inside it.
// The input is a list of numbers in hex: three threads' heads, then the words of their chunks. A
// "/" goes on to the next chunk, and a "#" to the next node of the store.
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "base/text.h"
#include "query/made_up_sites.h"
#include "source/inprocess/collector.h"

namespace {

using namespace sdt;
using namespace sdt::inprocess;
using namespace sdt::test;

constexpr std::size_t kQuestions = 3;
constexpr std::size_t kHeapInUse = 4096;
constexpr sdt_geometry kGeometry{
    .slot_count = 3,
    .pool_count = 64,
    .chunk_size = 512,
    .block_size = 512,
    .block_count = 1,
    .kept_question = 1,
    .store = {.heap_start = kQuestions * HIT_WINDOW, .heap_end = (kQuestions + 1) * HIT_WINDOW}};
constexpr hit_ref kFirstNode = kGeometry.store.heap_start / HIT_UNIT;
constexpr QuestionId kWithTotals{2};

struct TextReader : EventSink {
  void on_event(const Event& event) override {
    for (const Value& value : event.values) printable(value.text);
  }
};

// The threads' own chunks come first in the input, then the pool. The store's first node is a cell,
// and its second a thread.
void fill(const RingMemory& memory, std::string_view input) {
  const std::size_t size = sdt_chunk_bytes(&kGeometry);
  std::uint8_t* const heap = memory.store() + kGeometry.store.heap_start;
  std::memset(memory.chunks(), 0, size);
  std::memset(heap, 0, kHeapInUse);
  memory.shared().store = {};
  memory.shared().slots_used = UINT32_MAX;
  memory.shared().slots[0].thread = kFirstNode + 2;
  std::memcpy(memory.store() + hit_chains_at(raw(kWithTotals), 0), &kFirstNode, sizeof kFirstNode);
  std::size_t position = kGeometry.pool_count * kGeometry.chunk_size;
  bool is_in_store = false;
  const auto words = split(input, ' ');
  for (std::size_t i = 0; i < std::max<std::size_t>(words.size(), kGeometry.slot_count); ++i) {
    const std::uint64_t word = i < words.size() ? parse_unsigned(words[i], 16).value_or(0) : 0;
    if (i < kGeometry.slot_count) {
      memory.shared().slots[i].head = word;
    } else if (words[i] == "/") {
      position = (position | (kGeometry.chunk_size - 1)) + 1;
    } else if (words[i] == "#") {
      position = std::exchange(is_in_store, true) ? (position | (HIT_UNIT - 1)) + 1 : 0;
    } else {
      std::memcpy(is_in_store ? heap + position % kHeapInUse : memory.chunks() + position % size,
                  &word, sizeof word);
      position += sizeof word;
    }
  }
}

// Each thread's own chunk is its block of the history too, and leads to the one before.
void fill_history(const RingMemory& memory) {
  for (std::uint32_t i = 0; i < kGeometry.slot_count; ++i) {
    auto* block = const_cast<sdt_block*>(memory.block(i));
    const auto used = static_cast<std::uint32_t>(
        memory.shared().slots[i].head % kGeometry.chunk_size + sizeof *block);
    *block = {.take = i + 1, .previous_take = i, .previous = i - 1, .used = used};
    std::memcpy(block + 1,
                memory.chunks() + std::size_t{kGeometry.pool_count + i} * kGeometry.chunk_size,
                kGeometry.block_size - sizeof *block);
    memory.shared().slots[i].block = i + 1;
  }
}

Planner& planner() {
  static const RecordedFile file{
      .sites = {made_up_marker("start", {{"a", "int64"}, {"b", "int64"}}),
                made_up_marker("end", {{"s", "str"}, {"t", "str"}})}};
  static Planner planned({{.purpose = Question::Purpose::recording},
                          {.probes = {parse_description("made:start")},
                           .ends = {parse_description("made:end")},
                           .pairs = true},
                          {.answer = Question::Answer::totals,
                           .keys = columns({"s", "a"}),
                           .measure = "b",
                           .sums = true}},
                         {.string_size = 20});
  if (planned.sites().size() == 0) planned.plan(file);
  return planned;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const RingMemory memory(kGeometry);
  fill(memory, as_text({data, size}));
  TextReader sink;
  const Target target;
  Collector collector({target, planner(), sink}, memory);
  const std::size_t most = (2 * kGeometry.pool_count) * kGeometry.chunk_size;
  if (collector.reader().read(SIZE_MAX) > most || !collector.reader().is_between_rounds()) {
    std::abort();
  }
  collector.finish();
  fill_history(memory);
  collector.read_history(0, [](std::uint32_t /*tid*/) {});
  for (const Row& row : collector.take_totals(kWithTotals)) {
    for (const KeyValue& key : row.keys) printable(key.text);
  }
  return 0;
}
