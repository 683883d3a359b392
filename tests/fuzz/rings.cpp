// Whatever a traced program writes to the shared memory, reading it ends, and stays inside it.
// The input is a list of numbers in hex: three threads' heads, then the words of their chunks.
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "base/text.h"
#include "source/inprocess/hit_decoder.h"

namespace {

using namespace sdt;
using namespace sdt::inprocess;

constexpr sdt_geometry kGeometry{.slot_count = 3, .pool_count = 64, .chunk_size = 512};

struct TextReader : EventSink {
  void on_event(const Event& event) override {
    for (const Value& value : event.args) printable(value.text);
  }
};

SitePlan plan_site(std::uint32_t id, const Binding& binding, std::vector<Argument> args) {
  return {SiteId{id}, {.provider = "fuzz", .name = "site", .args = std::move(args)}, &binding};
}

// The threads' own chunks come first in the input, then the pool.
void fill(const RingMemory& memory, std::string_view input) {
  const std::size_t size = sdt_chunk_bytes(&kGeometry);
  std::memset(memory.chunks(), 0, size);
  memory.shared().slots_used = UINT32_MAX;
  std::size_t position = kGeometry.pool_count * kGeometry.chunk_size;
  const auto words = split(input, ' ');
  for (std::size_t i = 0; i < std::max<std::size_t>(words.size(), kGeometry.slot_count); ++i) {
    const std::uint64_t word = i < words.size() ? parse_unsigned(words[i], 16).value_or(0) : 0;
    if (i < kGeometry.slot_count) {
      memory.shared().slots[i].head = word;
    } else if (words[i] == "/") {
      position = (position | (kGeometry.chunk_size - 1)) + 1;
    } else {
      std::memcpy(memory.chunks() + position % size, &word, sizeof word);
      position += sizeof word;
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const RingMemory memory(kGeometry);
  fill(memory, as_text({data, size}));

  const Question plain{.string_size = 20};
  const Question with_stack{.stack = true};
  const Binding binding{.used_args = 3};
  const Argument number{.location = Register{"di"}};
  const Argument text{.type = {.kind = Kind::string}, .location = Register{"si"}};
  const SitePlan plans[] = {plan_site(0, binding, {number, number}),
                            plan_site(1, binding, {text, text}), plan_site(3, binding, {})};
  const Recipe recipes[] = {
      {plans[0], plain, nullptr}, {plans[1], plain, nullptr}, {plans[2], with_stack, nullptr}};

  TextReader sink;
  Evaluator evaluator(plain, sink);
  const Stack stack;
  HitDecoder decoder(evaluator, {.translate = [](const RingOwner& owner) { return owner; },
                                 .unwind = [&](const RecordedStack& recorded) -> const Stack& {
                                   printable(as_text(recorded.bytes));
                                   return stack;
                                 }});
  for (const Recipe& recipe : recipes) decoder.add(recipe);
  RingReader reader(memory, decoder);
  const std::size_t most = (2 * kGeometry.pool_count) * kGeometry.chunk_size;
  if (reader.read(SIZE_MAX) > most || !reader.is_between_rounds()) std::abort();
  return 0;
}
