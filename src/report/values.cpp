#include "report/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "query/fields.h"
#include "report/json.h"

namespace sdt {
namespace {

void append_shortest(std::string& out, auto number) {
  std::array<char, 32> digits;
  const char* const end = std::to_chars(digits.begin(), digits.end(), number).ptr;
  out.append(digits.data(), end - digits.data());
}

// False, with nothing appended, for a NaN or an infinity.
bool append_finite(std::string& out, auto number) {
  if (std::isfinite(number)) append_shortest(out, number);
  return std::isfinite(number);
}

// `quote` goes around what JSON has no number for.
void append_floating(std::string& out, std::uint64_t bits, Type type, std::string_view quote) {
  const auto narrow = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  const double wide = type.size == 4 ? narrow : std::bit_cast<double>(bits);
  if (type.size == 4 ? append_finite(out, narrow) : append_finite(out, wide)) return;
  const auto* name = std::isnan(wide) ? "NaN" : wide > 0 ? "Infinity" : "-Infinity";
  out += fmt::format("{0}{1}{0}", quote, name);
}

void append_scalar(std::string& out, std::uint64_t bits, Type type, std::string_view quote) {
  if (type.kind == Kind::floating) {
    append_floating(out, bits, type, quote);
  } else if (type.kind == Kind::boolean) {
    out += bits != 0 ? "true" : "false";
  } else if (type.kind == Kind::pointer) {
    std::array<char, 16> digits;
    const char* const end = std::to_chars(digits.begin(), digits.end(), bits, 16).ptr;
    out.append(quote).append("0x").append(digits.data(), end - digits.data()).append(quote);
  } else if (type.is_signed) {
    append_decimal(out, static_cast<std::int64_t>(bits));
  } else {
    append_decimal(out, bits);
  }
}

// A cut may fall inside a character, whose first bytes would then look like damage.
std::string_view whole_characters(const Value& value) {
  const std::string_view text = value.text;
  if (value.state != Value::State::cut) return text;
  for (std::size_t length = 1; length <= std::min<std::size_t>(3, text.size()); ++length) {
    const std::string_view tail = text.substr(text.size() - length);
    if ((tail[0] & 0xc0) == 0x80) continue;
    const bool is_begun = (tail[0] & 0x80) != 0 && utf8_length(tail) == 0;
    return is_begun ? text.substr(0, text.size() - length) : text;
  }
  return text;
}

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  for (auto special = text.find_first_of("\"\\"); special != std::string_view::npos;
       special = text.find_first_of("\"\\")) {
    out.append(printable(text.substr(0, special))).append(1, '\\').append(1, text[special]);
    text.remove_prefix(special + 1);
  }
  out.append(printable(text)).append(1, '"');
}

}  // namespace

void append_text_value(std::string& out, const Value& value, Type type) {
  if (!was_read(value)) {
    out += value.state == Value::State::absent ? "-" : "<unavailable>";
  } else if (type.kind == Kind::string) {
    append_quoted(out, whole_characters(value));
    if (value.state == Value::State::cut) out += "...";
  } else {
    append_scalar(out, value.bits, type, "");
  }
}

std::string bare_value(const Value& value, Type type) {
  std::string text;
  if (type.kind == Kind::string && was_read(value)) {
    text.append(whole_characters(value)).append(value.state == Value::State::cut ? "..." : "");
  } else {
    append_text_value(text, value, type);
  }
  return text;
}

void append_json_value(std::string& out, const Value& value, Type type) {
  if (!was_read(value)) {
    out += "null";
  } else if (type.kind == Kind::string) {
    append_json_string(out, whole_characters(value));
  } else {
    append_scalar(out, value.bits, type, "\"");
  }
}

bool is_null_string(const Value& value, const Argument& argument) {
  return value.state == Value::State::unreadable && value.bits == 0 &&
         argument.type.kind == Kind::string && !argument.length_index &&
         (std::holds_alternative<Register>(argument.location) ||
          std::holds_alternative<Constant>(argument.location));
}

std::string unavailable_reason(const Value& value, const Argument* argument) {
  if (argument == nullptr || value.state == Value::State::absent) {
    return "the probe has no such argument";
  }
  if (const auto* unavailable = std::get_if<Unavailable>(&argument->location)) {
    return unavailable->reason;
  }
  if (value.state == Value::State::forbidden) {
    return "the program's seccomp filter does not allow the system call that would read it";
  }
  if (argument->encoding != Encoding::plain) {
    return "it does not fit 64 bits, or its memory cannot be read";
  }
  if (std::holds_alternative<Computed>(argument->location) && argument->type.kind != Kind::string) {
    return "its expression divides by zero, or its memory cannot be read";
  }
  if (argument->type.kind != Kind::string) return "its memory cannot be read";
  if (is_null_string(value, *argument)) return "the string's pointer is null";
  if (value.bits == 0 || value.bits == kUnknownAddress)
    return "the string's pointer is null or cannot be read";
  return fmt::format("no string can be read at {:#x}", value.bits);
}

std::string number_text(Histogram::Number number) {
  if (number == std::floor(number) && std::fabs(number) < 1e30L) {
    return fmt::format("{:.0f}", number + 0);
  }
  // A sum of doubles may exceed the largest of them.
  std::string text;
  return append_finite(text, static_cast<double>(number)) ? text : fmt::format("{}", number);
}

std::string sum_text(const Sum& sum) {
  return sum.is_integer() ? sum.digits() : number_text(sum.rounded());
}

std::string duration_text(Histogram::Number nanoseconds) {
  auto value = static_cast<double>(nanoseconds);
  if (value < 999.5) return fmt::format("{:.0f}ns", value);
  const char* unit = nullptr;
  for (const char* larger : {"us", "ms", "s"}) {
    if (value < 999.5) break;
    value /= 1000;
    unit = larger;
  }
  return fmt::format("{:.{}f}{}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, unit);
}

std::string frame_text(const StackFrame& frame) {
  std::string text = frame.function.empty() ? fmt::format("{:#x}", frame.offset)
                                            : fmt::format("{}+{:#x}", frame.function, frame.offset);
  if (!frame.module.empty()) text += " (" + frame.module + ")";
  if (!frame.source.empty()) text += " at " + frame.source;
  return text;
}

std::string folded_frame(std::string text) {
  std::replace(text.begin(), text.end(), ';', ',');
  return text;
}

std::string folded_stack(const Stack& stack) {
  std::vector<std::string> names;
  if (stack.is_cut || stack.frames.empty()) names.emplace_back("[truncated]");
  for (auto frame = stack.frames.rbegin(); frame != stack.frames.rend(); ++frame) {
    const std::string nameless = "[" + (frame->module.empty() ? "unknown" : frame->module) + "]";
    names.push_back(folded_frame(frame->function.empty() ? nameless : frame->function));
  }
  return join(names, ";");
}

void append_json_stack(std::string& out, const Stack& stack) {
  const auto member = [&out](std::string_view start, const std::string& text) {
    out += start;
    append_json_value(
        out, {.text = text, .state = text.empty() ? Value::State::absent : Value::State::ok},
        {Kind::string});
  };
  out += ",\"stack\":[";
  for (const StackFrame& frame : stack.frames) {
    if (&frame != stack.frames.data()) out += ',';
    member("{\"function\":", frame.function);
    member(",\"module\":", frame.module);
    member(",\"source\":", frame.source);
    out += ",\"offset\":";
    append_json_hex(out, frame.offset);
    out += '}';
  }
  out += stack.is_cut ? "],\"stack_truncated\":true" : "]";
}

void JsonCaveats::add(std::string_view name, const Value& value, const Argument* argument) {
  if (value.state == Value::State::ok) return;
  std::string& list = value.state == Value::State::cut ? truncated_ : unavailable_;
  if (!list.empty()) list += ',';
  append_json_string(list, name);
  if (value.state == Value::State::cut) return;
  list += ':';
  append_json_string(list, unavailable_reason(value, argument));
}

void JsonCaveats::append_to(std::string& out) const {
  if (!unavailable_.empty()) out += ",\"unavailable\":{" + unavailable_ + "}";
  if (!truncated_.empty()) out += ",\"truncated\":[" + truncated_ + "]";
}

}  // namespace sdt
