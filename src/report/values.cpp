#include "report/values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/byte_reader.h"
#include "base/text.h"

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

// False for what JSON has no number for.
bool append_floating(std::string& out, std::uint64_t bits, Type type) {
  const auto narrow = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  const double wide = type.size == 4 ? narrow : std::bit_cast<double>(bits);
  if (type.size == 4 ? append_finite(out, narrow) : append_finite(out, wide)) return true;
  out += std::isnan(wide) ? "NaN" : wide > 0 ? "Infinity" : "-Infinity";
  return false;
}

void append_scalar(std::string& out, std::uint64_t bits, Type type) {
  if (type.kind == Kind::floating) {
    append_floating(out, bits, type);
  } else if (type.kind == Kind::boolean) {
    out += bits != 0 ? "true" : "false";
  } else if (type.kind == Kind::pointer) {
    out += fmt::format("{:#x}", bits);
  } else if (type.look == Look::nanoseconds) {
    out +=
        duration_text(type.is_signed ? Histogram::Number(static_cast<std::int64_t>(bits)) : bits);
  } else if (type.is_signed) {
    append_shortest(out, static_cast<std::int64_t>(bits));
  } else {
    append_shortest(out, bits);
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

std::string hex_digits(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(as_bytes(bytes), ""));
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
    append_quoted(out, type.look == Look::bytes ? value.text : whole_characters(value));
    if (value.state == Value::State::cut) out += "...";
  } else {
    append_scalar(out, value.bits, type);
  }
}

std::string bare_value(const Value& value, Type type) {
  std::string text;
  if (type.kind == Kind::string && was_read(value)) {
    text = type.look == Look::bytes ? hex_digits(value.text) : whole_characters(value);
    if (value.state == Value::State::cut) text += "...";
  } else {
    append_text_value(text, value, type);
  }
  return text;
}

void write_json_value(JsonWriter& json, const Value& value, Type type) {
  if (!was_read(value)) {
    json.null();
  } else if (type.kind == Kind::integer) {
    type.is_signed ? json.number(static_cast<std::int64_t>(value.bits)) : json.number(value.bits);
  } else if (type.kind == Kind::string) {
    type.look == Look::bytes ? json.string(hex_digits(value.text))
                             : json.string(whole_characters(value));
  } else if (type.kind == Kind::pointer) {
    json.hex(value.bits);
  } else if (type.kind == Kind::boolean) {
    json.boolean(value.bits != 0);
  } else {
    std::string text;
    append_floating(text, value.bits, type) ? json.verbatim(text) : json.string(text);
  }
}

const std::string* enumerator_of(const Value& value, const ValueInfo* info) {
  if (info == nullptr || !info->enumerators || !was_read(value)) return nullptr;
  const auto found = info->enumerators->find(value.bits);
  return found != info->enumerators->end() ? &found->second : nullptr;
}

bool is_null_string(const Value& value, const ValueInfo& info) {
  return value.state == Value::State::unreadable && value.bits == 0 && info.zero_is_null;
}

std::string unavailable_reason(const Value& value, const ValueInfo* info) {
  if (info == nullptr || value.state == Value::State::absent) {
    return "the probe has no such argument";
  }
  if (value.state == Value::State::forbidden) {
    return "the program's seccomp filter does not allow the system call that would read it";
  }
  if (const std::uint32_t step = hit_failed_step(value.bits); step - 1 < info->failures.size())
    return info->failures[step - 1];
  if (!info->why_unreadable.empty()) return info->why_unreadable;
  if (is_null_string(value, *info)) return "the string's pointer is null";
  if (value.bits == 0 || value.bits == kUnknownAddress || hit_failed_step(value.bits) != 0) {
    return "the string's pointer is null or cannot be read";
  }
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
  if (nanoseconds < 0) return "-" + duration_text(-nanoseconds);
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

void write_json_frames(JsonWriter& json, const Stack& stack) {
  json.begin_array();
  for (const StackFrame& frame : stack.frames) {
    json.begin_object().key("function").string_or_null(frame.function);
    json.key("module").string_or_null(frame.module).key("source").string_or_null(frame.source);
    json.key("offset").hex(frame.offset).end_object();
  }
  json.end_array();
}

}  // namespace sdt
