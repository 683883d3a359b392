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
#include "source/moved_code.h"

namespace sdt::inprocess {
namespace {

// What one thread can write while the tracer naps.
constexpr std::size_t kBytesPreparedAhead = 16 << 20;
constexpr std::size_t kBytesPreparedAtOnce = 1 << 20;

}  // namespace

std::uint64_t file_size_for(const sdt_geometry& geometry) {
  return sizeof(sdt_shared) + sdt_window_count(&geometry) * SDT_WINDOW_SIZE;
}

MemoryFile::MemoryFile(const char* name, std::size_t size)
    : fd_(::memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING)), size_(size) {
  // Past this limit, ftruncate would raise SIGXFSZ.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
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
                 sizeof(sdt_shared) + sdt_chunks_at(&geometry_) + chunk * size) > 0;
    free_chunk(chunk);
    if (!is_written) return false;
  }
  return true;
}

Bulletin::Bulletin(const sdt_geometry& geometry, std::span<const hit_test> tests, bool moves_code)
    : file_(moves_code ? kSignOfMovedCode : "sdt-bulletin", sdt_bulletin_size(&geometry)),
      unwind_words_(static_cast<std::uint64_t*>(file_.data()) + sdt_unwind_words_at(&geometry) / 8,
                    geometry.unwind_words) {
  static_assert(sizeof(pthread_mutex_t) <= offsetof(sdt_bulletin, tick_length));
  static_assert(offsetof(pthread_mutex_t, __data.__lock) == 0, "agents read the first word");
  // A robust mutex holds pointers that we follow, so agents may only read it.
  if (::fcntl(fd(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE) != 0) {
    throw system_error("", "seal shared memory", errno, "use Linux 5.3 or later");
  }
  std::copy(tests.begin(), tests.end(), reinterpret_cast<hit_test*>(&content() + 1));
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

void Bulletin::turn_off(std::uint32_t site) const {
  auto* const bits = reinterpret_cast<std::uint8_t*>(unwind_words_.data() + unwind_words_.size());
  if (site < SDT_MOST_SITES) bits[site / 8] |= 1U << site % 8;
}

void Bulletin::release() {
  if (held_ != nullptr) ::pthread_mutex_unlock(std::exchange(held_, nullptr));
}

}  // namespace sdt::inprocess
