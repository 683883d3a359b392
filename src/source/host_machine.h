// Runs hit programs in this process, on a store of its own.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "hit/host.h"
#include "source/store_reader.h"

namespace sdt {

class HostMachine {
 public:
  explicit HostMachine(const Planner& planner);
  HostMachine(const HostMachine&) = delete;
  HostMachine& operator=(const HostMachine&) = delete;
  ~HostMachine();

  void run(const HitProgram& program, hit_on_host hit);
  // Of one thread at a time, so that what it emits stays small; with 0, of all, and of goroutines.
  void forget_starts(std::uint32_t tid, const std::function<void()>& after_each);
  void for_each_start(const StoreReader::Visitor& visit) const;

  // The records of the latest call.
  [[nodiscard]] std::span<const std::uint64_t> emitted() const {
    return {emitted_.data(), emitted_words_};
  }
  [[nodiscard]] StoreReader& reader() { return reader_; }

 private:
  std::uint8_t* map_store(std::size_t questions);
  hit_ref& thread_ref(std::uint32_t tid);
  static void* reserve(void* listener, std::uint32_t size) noexcept;
  static hit_ref* find_goroutine(void* listener, std::uint32_t pid, std::uint64_t id) noexcept;

  hit_store store_{};
  hit_store_shape shape_{};
  std::vector<std::uint8_t> area_;
  std::uint8_t* memory_;
  StoreReader reader_;
  hit_host host_{};
  std::unordered_map<std::uint32_t, hit_ref> threads_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, hit_ref> goroutines_;
  std::pair<const std::uint32_t, hit_ref>* latest_ = nullptr;
  std::vector<hit_ref> unused_refs_;
  std::vector<std::uint64_t> emitted_;
  std::size_t emitted_words_ = 0;
};

}  // namespace sdt
