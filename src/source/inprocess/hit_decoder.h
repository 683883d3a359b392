// Records and counters -> the Evaluator.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "query/evaluator.h"
#include "source/inprocess/recipe.h"
#include "source/inprocess/ring_reader.h"

namespace sdt::inprocess {

class HitDecoder : public RingSink {
 public:
  // What needs the live system.
  struct Helpers {
    std::function<RingOwner(const RingOwner&)> translate;
    std::function<const Stack&(const RecordedStack&)> unwind;
  };

  HitDecoder(Evaluator& evaluator, Helpers helpers);

  // The recipe must outlive this object.
  void add(const Recipe& recipe);
  // Passes on what the counters have gained since the last call.
  void collect_counts(const RingMemory& memory);
  // Hits of threads that could read no clock. A pair gets none of them, as its duration would be
  // wrong.
  [[nodiscard]] std::uint64_t untimed() const { return untimed_; }

  void on_owner(std::uint32_t queue, const RingOwner& owner) override;
  void on_gap(std::uint32_t queue) override;
  bool on_hit(const RawHit& hit) override;

 private:
  Evaluator& evaluator_;
  Helpers helpers_;
  std::vector<const Recipe*> recipes_;  // by site id; null for a site that no process has loaded
  std::vector<std::uint64_t> counted_;
  std::vector<RingOwner> owners_;  // by queue
  std::vector<Value> values_;
  std::uint64_t untimed_ = 0;
};

}  // namespace sdt::inprocess
