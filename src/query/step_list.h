// The steps of a hit program while it is written, and the slots that they use.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "hit/program.h"
#include "hit/tables.h"

namespace sdt {

// With no operands.
inline hit_step make_step(hit_op op, std::uint8_t into = 0) {
  return {.op = static_cast<std::uint8_t>(op),
          .into = into,
          .size = 8,
          .left = HIT_NO_VALUE,
          .right = HIT_NO_VALUE,
          .base = HIT_ZERO,
          .index = HIT_ZERO,
          .sum_size = 8};
}

// Slots that are recorded count up from 0, and those that are not count down from the last.
class StepList {
 public:
  // What is borrowed while this lives is returned at its end.
  class Loan {
   public:
    explicit Loan(StepList& list) : list_(list), before_(list.borrowed_) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { list_.borrowed_ = before_; }

   private:
    StepList& list_;
    std::size_t before_;
  };

  explicit StepList(std::size_t kept) : kept_(kept) {}

  hit_step& add(const hit_step& step) { return steps.emplace_back(step); }
  std::uint8_t keep() { return kept_++; }
  std::uint8_t borrow() {
    most_borrowed_ = std::max(most_borrowed_, ++borrowed_);
    return HIT_MAX_VALUES - borrowed_;
  }

  // Unless the value was read, the program ends there. Returns the step's index.
  std::size_t require(std::uint8_t slot, hit_loss loss) {
    hit_step& step = add(make_step(HIT_OP_REQUIRE));
    step.left = slot;
    step.detail = loss;
    return steps.size() - 1;
  }
  // The step with this index goes to the next one that is added where it fails, instead.
  void land_here(std::size_t index) { steps[index].if_false = steps.size() - index; }

  [[nodiscard]] std::size_t kept() const { return kept_; }
  [[nodiscard]] bool fits() const {
    return kept_ + most_borrowed_ <= HIT_MAX_VALUES && steps.size() <= HIT_MAX_STEPS;
  }

  std::vector<hit_step> steps;
  unsigned needs = 0;  // of enum hit_needs
  unsigned texts = 0;  // that formulas make on the way to their results
  // The slots of the registers that the call began with, by their DWARF numbers.
  std::map<std::uint64_t, std::uint8_t> entry_registers;

 private:
  std::size_t kept_;
  std::size_t borrowed_ = 0;
  std::size_t most_borrowed_ = 0;
};

}  // namespace sdt
