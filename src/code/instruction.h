// One instruction, as far as control flow and uprobes care.
#pragma once

#include <cstdint>

#include "base/address.h"
#include "code/hazard.h"
#include "site/site.h"

namespace sdt {

enum class Flow : std::uint8_t {
  next,
  call,    // to `target`
  jump,    // to `target`
  branch,  // to `target`, or on
  indirect_call,
  indirect_jump,
  ret,
  stop,  // it traps
};

// What an instruction does with an operand at `target`, relative to its own address.
enum class Reference : std::uint8_t { none, address, memory };

struct Instruction {
  LinkAddr address{};
  LinkAddr target{};
  std::uint8_t length = 0;
  Flow flow = Flow::next;
  Condition condition = Condition::always;  // of a branch; `always` if no Condition can say it
  Reference reference = Reference::none;
  Hazard hazard = Hazard::none;
  bool is_emulated = false;  // a uprobe here is cheap: no kernel needs to single-step it
  bool is_padding = false;
  bool is_system_call = false;

  [[nodiscard]] LinkAddr end() const { return address + length; }
  [[nodiscard]] bool is_call() const { return flow == Flow::call || flow == Flow::indirect_call; }
  [[nodiscard]] bool is_direct_jump() const { return flow == Flow::jump || flow == Flow::branch; }
  [[nodiscard]] bool may_go_on() const {
    return flow == Flow::next || flow == Flow::branch || is_call();
  }
};

}  // namespace sdt
