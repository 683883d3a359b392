// Which values the hits of a match show.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "query/event.h"
#include "query/question.h"

namespace sdt {

struct ShownValue {
  std::string_view name;
  const Value* value = nullptr;
  const ValueInfo* info = nullptr;  // null for one that the probe lacks
  std::string_view written;         // a better name, which JSON has apart
  const Value* reading = nullptr;   // the same for a better reading
  const ValueInfo* reading_info = nullptr;

  [[nodiscard]] Type type() const { return info != nullptr ? info->type : Type{}; }
  // As people see it: by its better name and reading.
  [[nodiscard]] ShownValue better() const {
    const std::string_view label = written.empty() ? name : written;
    return reading != nullptr ? ShownValue{label, reading, reading_info}
                              : ShownValue{label, value, info};
  }
};

class ShownValues {
 public:
  explicit ShownValues(const Question& question);

  // `hit` is the match or its start. Values that the question names all stand with the first hit.
  // Valid until the next call.
  const std::vector<ShownValue>& of(const Event& match, const Event& hit);

 private:
  const Question& question_;
  std::vector<std::uint8_t> slots_;  // of Question::shown
  std::vector<ShownValue> values_;
};

}  // namespace sdt
