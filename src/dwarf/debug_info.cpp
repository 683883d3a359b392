#include "dwarf/debug_info.h"

#include "dwarf/debug_file.h"
#include "dwarf/inlined_calls.h"
#include "dwarf/line_code.h"
#include "dwarf/lines.h"
#include "dwarf/prototypes.h"
#include "dwarf/scopes.h"
#include "dwarf/units.h"

namespace sdt {
namespace {

template <typename Read>
auto or_nothing(const ElfFile& file, const std::shared_ptr<Units>& units, const Read& read) {
  using Result = decltype(read());
  try {
    return units ? read() : Result{};
  } catch (const Error& error) {
    warn_of_unread_dwarf(file, error.diagnosis());
    return Result{};
  }
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& file, const ElfFile* debug_file) : file_(file) {
  if (has_dwarf(file)) {
    units_ = std::make_shared<Units>(file);
  } else if (debug_file != nullptr && has_dwarf(*debug_file)) {
    units_ = std::make_shared<Units>(*debug_file);
  } else if (debug_file == nullptr) {
    if (const auto why = missing_debug_file(file)) warn_of_unread_dwarf(file, *why);
  }
}

std::optional<Prototype> DebugInfo::prototype(LinkAddr start) const {
  return or_nothing(file_, units_, [&]() -> std::optional<Prototype> {
    const auto found = units_->function_starting_at(start);
    return found ? read_prototype(*units_, found->unit->contents, found->die, start) : std::nullopt;
  });
}

std::optional<SourceLine> DebugInfo::line(LinkAddr address) const {
  Units::Unit* unit = units_ ? units_->unit_at(address) : nullptr;
  return unit != nullptr ? line_at(unit->die, address) : std::nullopt;
}

LineCode DebugInfo::code_of_line(std::string_view file, int number) const {
  return or_nothing(file_, units_, [&] { return find_line_code(file_, *units_, file, number); });
}

std::vector<SourcePoint> DebugInfo::inlined_calls(
    const std::function<bool(std::string_view)>& is_wanted,
    const std::vector<LinkAddr>& known) const {
  return or_nothing(file_, units_,
                    [&] { return find_inlined_calls(file_, *units_, is_wanted, known); });
}

std::shared_ptr<const Surroundings> DebugInfo::surroundings(LinkAddr address, Locals locals) const {
  return or_nothing(file_, units_, [&] {
    return make_surroundings(file_, *units_, scopes_at(*units_, address), address, locals);
  });
}

}  // namespace sdt
