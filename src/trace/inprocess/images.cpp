#include "trace/inprocess/images.h"

#include <algorithm>

namespace sdt::inprocess {
namespace {

constexpr std::uint64_t kMostImages = 32768;

// The unwinder files address spaces by pid. These lie above any that the kernel gives out.
Pid key_of_image(std::uint64_t image) {
  constexpr std::uint64_t kFirstKey = 1 << 30;
  return Pid{static_cast<pid_t>(kFirstKey + image % kFirstKey)};
}

}  // namespace

std::uint64_t Images::add(const std::vector<Module>& modules) {
  if (++latest_ > kMostImages) unwinder_.forget(key_of_image(latest_ - kMostImages));
  unwinder_.learn(key_of_image(latest_), modules);
  return latest_;
}

const Stack& Images::unwind(const RecordedStack& stack) {
  StackSnapshot snapshot{.bytes = stack.bytes};
  std::copy(stack.registers.begin(), stack.registers.end(), snapshot.registers.begin());
  return unwinder_.unwind(key_of_image(stack.image), snapshot);
}

}  // namespace sdt::inprocess
