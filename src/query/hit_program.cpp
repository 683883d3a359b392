#include "query/hit_program.h"

#include <fmt/format.h>

#include "base/text.h"

namespace sdt {
namespace {

void append_slot(std::optional<std::uint8_t> slot, std::string& out) {
  out += static_cast<char>(slot.value_or(HIT_NO_VALUE));
}

void append_info(const ValueInfo& info, std::string& out) {
  out.append(info.name).append(1, '\0').append(info.why_unreadable).append(1, '\0');
  for (const std::string& text :
       {info.written, info.expression, info.reads, info.part_of, join(info.failures, ";")}) {
    out.append(text).append(1, '\0');
  }
  for (const auto& [number, name] : info.enumerators ? *info.enumerators : Enumerators{}) {
    out.append(std::to_string(number)).append(name).append(1, '\0');
  }
  out += fmt::format("{}{}", fmt::ptr(info.source_type.get()), fmt::ptr(info.file.get()));
  append_slot(info.argument, out);
  for (const int part : {int(info.type.kind), int(info.type.size), int(info.type.is_signed),
                         int(info.type.look), int(info.slot), int(info.reading),
                         int(info.is_length), int(info.has_parts), int(info.zero_is_null)}) {
    out += static_cast<char>(part);
  }
}

}  // namespace

std::vector<std::uint8_t> PairingSlots::all() const {
  std::vector<std::uint8_t> slots;
  for (const auto slot : {frame, goroutine, returned}) {
    if (slot) slots.push_back(*slot);
  }
  return slots;
}

std::string HitProgram::identity() const {
  std::string out = {static_cast<char>(steps.size()), static_cast<char>(arguments.size())};
  out.append(reinterpret_cast<const char*>(steps.data()), steps.size() * sizeof(hit_step));
  for (const auto slot :
       {stack, pairing.frame, pairing.goroutine, pairing.returned, thread, start, duration}) {
    append_slot(slot, out);
  }
  for (const ValueInfo& info : arguments) append_info(info, out);
  for (const auto& info : terms) {
    if (info) append_info(*info, out);
  }
  return out;
}

hit_kind kind_of(Type type) {
  switch (type.kind) {
    case Kind::boolean:
      return HIT_BOOLEAN;
    case Kind::floating:
      return type.size == 4 ? HIT_FLOAT : HIT_DOUBLE;
    case Kind::string:
      return HIT_TEXT;
    default:
      return type.is_signed ? HIT_SIGNED : HIT_UNSIGNED;
  }
}

}  // namespace sdt
