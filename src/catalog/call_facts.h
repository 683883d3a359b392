// What a file tells of how one of its functions is called.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "arch/processor.h"
#include "code/prologue.h"

namespace sdt {

// How freely the compiler may have changed the way that a function is called.
enum class Linkage : std::uint8_t {
  exported,
  local,  // it may have dropped unused parameters
  clone,  // as in `f.isra.0`: it has
};

// Where DWARF and the code show a parameter to arrive, whatever the convention says.
struct Sighting {
  CallPlace place;
  // Otherwise it may be where an early assignment took the parameter's next value from.
  bool is_sure = false;
  bool may_hold_address = false;  // though `place` says that it does not

  [[nodiscard]] bool fits(const CallPlace& other) const {
    return place.kind == other.kind && place.number == other.number &&
           (place.holds_address == other.holds_address || may_hold_address);
  }
};

struct CallFacts {
  const Processor* processor = nullptr;  // never null once the facts are read
  std::optional<Prototype> prototype;
  Linkage linkage = Linkage::exported;
  bool is_go = false;  // then nothing is where C would have it
  bool has_go_registers = false;
  bool is_rust = false;
  bool may_lack_result = false;  // the compiler may have dropped it, as no caller needs it
  std::optional<PrologueState> prologue;
  std::vector<Sighting> sightings;  // one for each parameter, or none at all
};

bool is_go_code(const Program& program, const Function& function);
CallFacts read_call_facts(const Program& program, const Function& function);

}  // namespace sdt
