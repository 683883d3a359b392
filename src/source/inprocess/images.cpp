#include "source/inprocess/images.h"

#include <algorithm>

namespace sdt::inprocess {
namespace {

constexpr std::uint64_t kMostImages = 32768;
constexpr std::size_t kMostModules = 1 << 19;  // in all images together

// The unwinder files address spaces by pid. These lie above any that the kernel gives out.
Pid key_of_image(std::uint64_t image) {
  constexpr std::uint64_t kFirstKey = 1 << 30;
  return Pid{static_cast<pid_t>(kFirstKey + image % kFirstKey)};
}

}  // namespace

void Images::share_tables(std::span<std::uint64_t> words) {
  unwinder_.share_tables(words, [this](Pid /*key*/, std::uint32_t at) { latest_in_tables_ = at; });
}

Image Images::add(Pid pid, const std::vector<Module>& modules) {
  sizes_.push_back(modules.size());
  module_count_ += modules.size();
  ++latest_;
  while (sizes_.size() > kMostImages || (module_count_ > kMostModules && sizes_.size() > 1)) {
    unwinder_.forget(key_of_image(latest_ + 1 - sizes_.size()));
    module_count_ -= sizes_.front();
    sizes_.pop_front();
  }
  unwinder_.learn(pid, modules, key_of_image(latest_));
  return {latest_, latest_in_tables_};
}

const Stack& Images::unwind(const hit_snapshot& taken, Bytes bytes) {
  return unwinder_.unwind(key_of_image(taken.image), StackSnapshot::of(taken, bytes));
}

}  // namespace sdt::inprocess
