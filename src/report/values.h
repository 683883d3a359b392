// Traced values as people and JSON see them.
#pragma once

#include <string>
#include <string_view>

#include "query/event.h"
#include "query/histogram.h"

namespace sdt {

// Strings come in quotes and printable, with "..." after a cut one.
void append_text_value(std::string& out, const Value& value, Type type);
// The same with a string's bytes as they are, for where it stands alone.
std::string bare_value(const Value& value, Type type);
// Null for what was not read.
void append_json_value(std::string& out, const Value& value, Type type);

// In place of the address of a string that is a key: rows do not keep that.
constexpr std::uint64_t kUnknownAddress = UINT64_MAX;

// As opposed to a string whose pointer could not be read, which also leaves zero.
bool is_null_string(const Value& value, const Argument& argument);
// Why `value` is unreadable. `argument` is null for what is no argument.
std::string unavailable_reason(const Value& value, const Argument* argument);

// Whole numbers exactly, others in their shortest form as a double.
std::string number_text(Histogram::Number number);
// Of integers exactly.
std::string sum_text(const Sum& sum);
// "12.3ms".
std::string duration_text(Histogram::Number nanoseconds);

// "parse+0x1c (shop) at parse.c:12", not yet printable.
std::string frame_text(const StackFrame& frame);
// "main;run;parse", outermost first, not yet printable.
std::string folded_stack(const Stack& stack);
// `text` as one frame of a folded stack.
std::string folded_frame(std::string text);
// `,"stack":[...]`, and `,"stack_truncated":true` if it is.
void append_json_stack(std::string& out, const Stack& stack);

// Gathers the `unavailable` and `truncated` members that go with an object of values.
class JsonCaveats {
 public:
  void add(std::string_view name, const Value& value, const Argument* argument);
  // Each member comes after a comma.
  void append_to(std::string& out) const;

 private:
  std::string unavailable_;
  std::string truncated_;
};

}  // namespace sdt
