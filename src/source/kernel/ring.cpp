#include "source/kernel/ring.h"

#include <linux/bpf.h>
#include <sched.h>

#include <algorithm>

#include "base/pages.h"

namespace sdt::kernel {
namespace {

constexpr std::uint64_t kBytesBetweenReleases = 256 * 1024;

}  // namespace

// Only as much is mapped twice as a message can run past the end: all of it counts as our memory.
Ring::Ring(int map, std::uint32_t size, std::uint32_t longest_message)
    : map_(map),
      mask_(size - 1),
      consumed_(map, page_size()),
      produced_(map, page_size() + size + std::min(size, longest_message), PROT_READ,
                static_cast<off_t>(page_size())),
      data_(reinterpret_cast<const std::uint8_t*>(produced_.get()) + page_size()) {}

std::uint64_t Ring::waiting_bytes() const {
  return load_shared(*produced_.get()) - *consumed_.get();
}

void Ring::read(std::uint64_t byte_limit, const Handler& handle) {
  std::uint64_t position = *consumed_.get();
  const std::uint64_t end = position + std::min(waiting_bytes(), byte_limit);
  while (position < end) {
    const std::uint8_t* start = data_ + (position & mask_);
    const std::uint32_t header = load_shared(*reinterpret_cast<const std::uint32_t*>(start));
    if ((header & BPF_RINGBUF_BUSY_BIT) != 0) break;
    const std::uint32_t size = header & ~BPF_RINGBUF_DISCARD_BIT;
    if (size == header) handle({start + BPF_RINGBUF_HDR_SZ, size});
    position += (BPF_RINGBUF_HDR_SZ + size + 7) & ~std::uint64_t{7};
  }
  store_shared(*consumed_.get(), position);
}

void Ring::drain(const Handler& handle) {
  const std::uint64_t end = load_shared(*produced_.get());
  while (*consumed_.get() < end) {
    const std::uint64_t before = *consumed_.get();
    read(std::min(end - before, kBytesBetweenReleases), handle);
    if (*consumed_.get() == before) ::sched_yield();  // its writer was preempted
  }
}

}  // namespace sdt::kernel
