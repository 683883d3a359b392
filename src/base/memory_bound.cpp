#include "base/memory_bound.h"

#include <fmt/format.h>
#include <pthread.h>
#include <sys/resource.h>

// A sanitizer maps terabytes for itself.
extern "C" [[gnu::weak]] void sanitizer_start() __asm__("__asan_init");

namespace sdt {
namespace {

constexpr unsigned kBoundGibibytes = 4;
constexpr std::size_t kThreadStackSize = 512 << 10;

rlim_t current_bound = 0;  // 0 while there is none of ours

void set_data_limit(rlim_t bytes) {
  const rlimit limit{bytes, RLIM_INFINITY};
  ::setrlimit(RLIMIT_DATA, &limit);
}

}  // namespace

void bound_memory() {
  rlimit limit{};
  if (sanitizer_start != nullptr || sizeof(void*) < 8 || ::getrlimit(RLIMIT_DATA, &limit) != 0 ||
      limit.rlim_cur != RLIM_INFINITY) {
    return;
  }
  set_data_limit(current_bound = rlim_t{kBoundGibibytes} << 30);
  // Stacks count too. Our threads only wait and write, and detaching takes hundreds of them.
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, kThreadStackSize);
  ::pthread_setattr_default_np(&attributes);
  ::pthread_attr_destroy(&attributes);
}

void lift_memory_bound() {
  if (current_bound != 0) set_data_limit(RLIM_INFINITY);
}

Error out_of_memory() {
  return Error(
      {.cause = current_bound != 0
                    ? fmt::format("out of memory: a command takes at most {} GiB", kBoundGibibytes)
                    : "out of memory",
       .remedy = "select fewer probes or files, or choose another limit with `ulimit -d`"});
}

void allow_for_mapping(std::int64_t bytes) {
  if (current_bound != 0) set_data_limit(current_bound += bytes);
}

}  // namespace sdt
