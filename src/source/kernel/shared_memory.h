#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <cstddef>
#include <utility>

#include "base/error.h"
#include "source/load_shared.h"

namespace sdt::kernel {

// Part of a BPF map, mapped into this process.
template <typename T>
class SharedMemory {
 public:
  SharedMemory() = default;
  SharedMemory(int map, std::size_t size, int protection = PROT_READ | PROT_WRITE, off_t offset = 0)
      : start_(::mmap(nullptr, size, protection, MAP_SHARED, map, offset)), size_(size) {
    if (start_ == MAP_FAILED) throw system_error("", "map the BPF program's memory", errno);
  }
  SharedMemory(SharedMemory&& other) noexcept
      : start_(std::exchange(other.start_, nullptr)), size_(other.size_) {}
  SharedMemory& operator=(SharedMemory other) noexcept {
    std::swap(start_, other.start_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~SharedMemory() {
    if (start_ != nullptr) ::munmap(start_, size_);
  }

  [[nodiscard]] T* get() const { return static_cast<T*>(start_); }

 private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
};

template <typename T>
void store_shared(T& word, std::type_identity_t<T> value) {
  __atomic_store_n(&word, value, __ATOMIC_SEQ_CST);
}

}  // namespace sdt::kernel
