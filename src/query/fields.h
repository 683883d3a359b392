// The value and the type that a Field stands for.
#pragma once

#include "query/event.h"
#include "query/plan.h"

namespace sdt {

inline Type field_type(const Site& site, Field field) {
  return field.source == Field::Source::argument ? site.args[field.index].type : Type{};
}

inline Value field_value(const Event& event, Field field) {
  switch (field.source) {
    case Field::Source::argument:
      return event.args[field.index];
    case Field::Source::pid:
      return {.bits = event.pid};
    case Field::Source::tid:
      return {.bits = event.tid};
    case Field::Source::duration:
      if (event.start != nullptr) return {.bits = event.time - event.start->time};
      break;
    case Field::Source::absent:
      break;
  }
  return {.state = Value::State::absent};
}

inline const Event& first_hit(const Event& match) {
  return match.start != nullptr ? *match.start : match;
}

// The hit of a match that gives a value: a pair's start if it has the field, else the event itself.
// `field_of` picks the field out of a Binding.
const Event& giver(const Event& event, const auto& field_of) {
  const bool start_has_it = event.start != nullptr &&
                            field_of(*event.start->plan->binding).source != Field::Source::absent;
  return start_has_it ? *event.start : event;
}

inline bool was_read(const Value& value) { return value.state <= Value::State::cut; }
inline bool failed_to_read(const Value& value) {
  return !was_read(value) && value.state != Value::State::absent;
}

}  // namespace sdt
