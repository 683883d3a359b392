#include "source/inprocess/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <vector>

#include "base/error.h"

namespace sdt::inprocess {
namespace {

constexpr std::size_t kSmallestChunk = 64 << 10;
constexpr std::size_t kPoolBytes = kSmallestChunk * SDT_MAX_POOL;
constexpr std::size_t kFewestSlots = 1024;
// Under a limit. So many slots have a window of counters, and so many chunks a word of bits.
constexpr std::uint32_t kSmallestCount = 64;
constexpr std::uint64_t kShareOfAddressSpace = 4;
// What one thread can write while the tracer naps.
constexpr std::size_t kBytesPreparedAhead = 16 << 20;
constexpr std::size_t kBytesPreparedAtOnce = 1 << 20;

std::uint64_t limit_on(int resource) {
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  ::getrlimit(resource, &limit);
  return limit.rlim_cur;
}

std::uint64_t file_size_for(const sdt_geometry& geometry) {
  return sizeof(sdt_shared) + sdt_window_count(&geometry) * SDT_WINDOW_SIZE;
}

}  // namespace

MemoryFile::MemoryFile(const char* name, std::size_t size)
    : fd_(::memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING)), size_(size) {
  // Past this limit, ftruncate would raise SIGXFSZ.
  if (limit_on(RLIMIT_FSIZE) < size) {
    throw Error({.cause = "the limit on file sizes is below the in-process engine's shared memory",
                 .remedy = "raise it with ulimit -f"});
  }
  if (!fd_ || ::ftruncate(fd(), static_cast<off_t>(size)) != 0 ||
      ::fcntl(fd(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    throw system_error("", "create memory to share with the command", errno);
  }
  data_ = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd(), 0);
  if (data_ == MAP_FAILED) {
    throw system_error("", "map the memory that is shared with the command", errno,
                       "raise the limit on address space (ulimit -v)");
  }
  ::madvise(data_, size, MADV_DONTDUMP);
}

MemoryFile::~MemoryFile() { ::munmap(data_, size_); }

sdt_geometry choose_geometry(const RingNeeds& needs) {
  const std::size_t chunk =
      std::max(kSmallestChunk, std::bit_ceil(needs.max_record_size + sizeof(sdt_record)));
  const std::size_t slots = std::max(kFewestSlots, SDT_MAX_SLOTS * kSmallestChunk / chunk);
  sdt_geometry geometry{.slot_count = static_cast<std::uint32_t>(slots),
                        .pool_count = static_cast<std::uint32_t>(kPoolBytes / chunk),
                        .chunk_size = static_cast<std::uint32_t>(chunk),
                        .use_tsc = needs.use_tsc,
                        .counter_count = needs.has_counters ? std::uint32_t{SDT_COUNTERS} : 0};
  const std::uint64_t room =
      std::min(limit_on(RLIMIT_AS) / kShareOfAddressSpace, limit_on(RLIMIT_FSIZE));
  while (file_size_for(geometry) > room && geometry.slot_count > kSmallestCount) {
    geometry.slot_count /= 2;
    geometry.pool_count = std::max(kSmallestCount, geometry.pool_count / 2);
  }
  return geometry;
}

RingMemory::RingMemory(const sdt_geometry& geometry)
    : geometry_(geometry), file_("sdt-rings", file_size_for(geometry)) {
  // Any agent gets the descriptor, and could else seal the file against the others.
  ::fcntl(fd(), F_ADD_SEALS, F_SEAL_SEAL);
  for (std::uint32_t chunk = 1; chunk < geometry.pool_count; ++chunk) free_chunk(chunk);
}

std::uint32_t RingMemory::slots_in_use() const {
  return std::min(load_shared(shared().slots_used), geometry_.slot_count);
}

void RingMemory::free_chunk(std::uint64_t chunk) const {
  if (chunk == 0) return;
  __atomic_fetch_or(&shared().free_chunks[chunk / 64], std::uint64_t{1} << chunk % 64,
                    __ATOMIC_RELEASE);
}

std::uint32_t RingMemory::end_of_taken_pool() const {
  for (std::uint32_t word = geometry_.pool_count / 64; word-- > 0;) {
    const std::uint64_t taken = ~load_shared(shared().free_chunks[word]);
    if (taken != 0) return 64 * word + std::bit_width(taken);
  }
  return 0;
}

bool RingMemory::prepare_pages() {
  const std::uint32_t size = geometry_.chunk_size;
  const std::uint32_t taken = end_of_taken_pool();
  const auto goal = std::min<std::size_t>(geometry_.pool_count, taken + kBytesPreparedAhead / size);
  prepared_chunks_ = std::max(prepared_chunks_, taken);
  if (prepared_chunks_ >= goal) return false;
  const std::vector<std::uint8_t> zeros(size);
  for (std::size_t done = 0; done < kBytesPreparedAtOnce && prepared_chunks_ < goal; done += size) {
    // Taken as a writer would, so that the zeros overwrite no record.
    const std::uint64_t chunk = prepared_chunks_++;
    const std::uint64_t bit = std::uint64_t{1} << chunk % 64;
    if ((__atomic_fetch_and(&shared().free_chunks[chunk / 64], ~bit, __ATOMIC_ACQUIRE) & bit) ==
        0) {
      continue;
    }
    const bool is_written =
        ::pwrite(fd(), zeros.data(), size,
                 sizeof(sdt_shared) + sdt_counter_bytes(&geometry_) + chunk * size) > 0;
    free_chunk(chunk);
    if (!is_written) return false;
  }
  return true;
}

Lease::Lease() : file_("sdt-lease", sizeof(pthread_mutex_t)) {
  static_assert(offsetof(pthread_mutex_t, __data.__lock) == 0, "agents read the first word");
  // A robust mutex holds pointers that we follow, so agents may only read it.
  if (::fcntl(fd(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE) != 0) {
    throw system_error("", "seal shared memory", errno, "use Linux 5.3 or later");
  }
  pthread_mutexattr_t attributes;
  ::pthread_mutexattr_init(&attributes);
  ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  ::pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  auto* mutex = static_cast<pthread_mutex_t*>(file_.data());
  if (const int code = ::pthread_mutex_init(mutex, &attributes)) {
    throw system_error("", "create a robust mutex", code);
  }
  ::pthread_mutex_lock(mutex);
  held_ = mutex;
}

void Lease::release() {
  if (held_ != nullptr) ::pthread_mutex_unlock(std::exchange(held_, nullptr));
}

}  // namespace sdt::inprocess
