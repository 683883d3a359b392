// Traced values as people and JSON see them.
#pragma once

#include <string>
#include <string_view>

#include "query/event.h"
#include "query/histogram.h"
#include "report/json_writer.h"

namespace sdt {

// Strings come in quotes and printable, with "..." after a cut one.
void append_text_value(std::string& out, const Value& value, Type type);
// The same with a string's bytes as they are, for where it stands alone.
std::string bare_value(const Value& value, Type type);
// Null for what was not read.
void write_json_value(JsonWriter& json, const Value& value, Type type);

// Null unless it is an enum's, and has a name.
const std::string* enumerator_of(const Value& value, const ValueInfo* info);

// In place of the address of a string that is a key: rows do not keep that.
constexpr std::uint64_t kUnknownAddress = UINT64_MAX;

// As opposed to a string whose pointer could not be read, which also leaves zero.
bool is_null_string(const Value& value, const ValueInfo& info);
// Why `value` is unreadable. `info` is null for what the site does not have.
std::string unavailable_reason(const Value& value, const ValueInfo* info);

// Whole numbers exactly, others in their shortest form as a double.
// Follows the name of a probe whose figures are partial, since a budget has stopped it.
constexpr const char* kOffMark = " [turned off]";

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
void write_json_frames(JsonWriter& json, const Stack& stack);

}  // namespace sdt
