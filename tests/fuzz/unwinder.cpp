// Any bytes as a thread's registers and stack, and as the call frame information of its code.
//
//   a byte of flags | a byte: the length of the rules | the rules | 17 registers | the stack
//
// Registers and the stack come as two bytes a word, so that most words point somewhere.
#include <algorithm>
#include <cstdlib>

#include "stack/made_up_module.h"
#include "stack/unwinder.h"

namespace {

// libdw allocates by the register numbers in the rules, which only the commands' limit on memory
// stops. So no number here gets more than two bytes.
std::string with_short_numbers(std::string rules) {
  for (std::size_t i = 1; i < rules.size(); ++i) {
    if ((rules[i - 1] & 0x80) != 0) rules[i] &= 0x7f;
  }
  return rules;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sdt;
  enum : std::uint8_t { kIsWholeTable = 1, kIsSignalFrame = 2 };
  constexpr std::uint64_t kStack = 0x7000'0000;
  ByteReader reader(Bytes(data, size));
  const std::uint64_t flags = reader.number(1);
  const std::string rules = with_short_numbers(std::string(as_text(reader.take(reader.number(1)))));
  const auto next_word = [&] {
    constexpr std::uint64_t bases[] = {test::kCodeStart, kStack, 0, ~std::uint64_t{0xff}};
    const std::uint64_t base = bases[reader.number(1) % std::size(bases)];
    return base + reader.number(1);
  };
  StackSnapshot snapshot;
  std::generate(snapshot.registers.begin(), snapshot.registers.end(), next_word);
  std::vector<std::uint64_t> words;
  while (reader.ok() && !reader.at_end()) words.push_back(next_word());
  snapshot.bytes = {reinterpret_cast<const std::uint8_t*>(words.data()), words.size() * 8};

  Unwinder unwinder;
  unwinder.learn(
      test::kNoProcess,
      {test::made_up_module((flags & kIsWholeTable) != 0
                                ? rules
                                : test::frame_table(rules, (flags & kIsSignalFrame) != 0))});
  const Stack stack = unwinder.unwind(test::kNoProcess, snapshot);
  if (stack.frames.empty() || stack.frames.size() > Unwinder::kMaxFrames) std::abort();
  // The second answer comes from its caches.
  if (unwinder.unwind(test::kNoProcess, snapshot) != stack) std::abort();
  return 0;
}
