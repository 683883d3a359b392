// The tracer's side of the memory that it shares with agents.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <span>

#include "base/unique_fd.h"
#include "source/inprocess/agent/shared.h"
#include "source/load_shared.h"

namespace sdt::inprocess {

// A file in memory, mapped for writing. Nobody can change its size, so no access faults.
class MemoryFile {
 public:
  MemoryFile(const char* name, std::size_t size);
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] void* data() const { return data_; }

 private:
  UniqueFd fd_;
  void* data_ = nullptr;
  std::size_t size_;
};

// Of the file that holds all but the bulletin.
std::uint64_t file_size_for(const sdt_geometry& geometry);

class RingMemory {
 public:
  explicit RingMemory(const sdt_geometry& geometry);

  [[nodiscard]] int fd() const { return file_.fd(); }
  [[nodiscard]] const sdt_geometry& geometry() const { return geometry_; }
  [[nodiscard]] sdt_shared& shared() const { return *static_cast<sdt_shared*>(file_.data()); }
  [[nodiscard]] std::uint64_t* counters(std::uint32_t slot) const {
    return reinterpret_cast<std::uint64_t*>(&shared() + 1) +
           std::size_t{slot} * geometry_.counter_count;
  }
  [[nodiscard]] std::uint8_t* store() const {
    return reinterpret_cast<std::uint8_t*>(counters(geometry_.slot_count));
  }
  [[nodiscard]] std::uint8_t* chunks() const { return store() + geometry_.store.heap_end; }
  [[nodiscard]] const sdt_block* block(std::uint64_t index) const {
    return reinterpret_cast<const sdt_block*>(past_header() + sdt_blocks_at(&geometry_) +
                                              index * geometry_.block_size);
  }
  [[nodiscard]] sdt_cost* costs() const {
    return reinterpret_cast<sdt_cost*>(past_header() + sdt_costs_at(&geometry_));
  }
  [[nodiscard]] std::uint32_t slots_in_use() const;
  void free_chunk(std::uint64_t chunk) const;

  // A writer that is the first to touch a page pays more for it than for all the hits on it. This
  // touches a few of the pool's, ahead of the writers. False once it is far enough ahead.
  bool prepare_pages();

 private:
  [[nodiscard]] std::uint8_t* past_header() const {
    return reinterpret_cast<std::uint8_t*>(&shared() + 1);
  }
  [[nodiscard]] std::uint32_t end_of_taken_pool() const;

  sdt_geometry geometry_;
  MemoryFile file_;
  std::uint32_t prepared_chunks_ = 0;
};

// What agents can only read. Its lease tells them that the tracer still listens, until release() or
// its death, however sudden.
class Bulletin {
 public:
  Bulletin(const sdt_geometry& geometry, std::span<const hit_test> tests, bool moves_code);
  Bulletin(const Bulletin&) = delete;
  Bulletin& operator=(const Bulletin&) = delete;
  ~Bulletin() { release(); }

  [[nodiscard]] int fd() const { return file_.fd(); }
  [[nodiscard]] sdt_bulletin& content() const { return *static_cast<sdt_bulletin*>(file_.data()); }
  [[nodiscard]] std::span<std::uint64_t> unwind_words() const { return unwind_words_; }
  // For a geometry that has a budget.
  void turn_off(std::uint32_t site) const;
  void release();

 private:
  MemoryFile file_;
  std::span<std::uint64_t> unwind_words_;
  pthread_mutex_t* held_ = nullptr;
};

}  // namespace sdt::inprocess
