// What a function's first instructions do with what its caller left in registers and on the stack.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "code/program.h"

namespace sdt {

// Follows the code up to its first jump, call or epilogue. Registers go by their DWARF numbers.
class Prologue {
 public:
  // What a register or some bytes of the stack hold.
  struct Content {
    enum class Kind : std::uint8_t {
      unknown,
      passed_in_register,  // `number` is the register's
      passed_on_stack,     // `number` is its distance from the call frame
      frame_address,       // the call frame's address plus `number`
      module_address,      // `number` is a LinkAddr
      constant,
    };
    Kind kind = Kind::unknown;
    std::int64_t number = 0;
    std::uint64_t size = 8;   // how many of its low bytes are still that
    bool is_pointee = false;  // not what was passed, but what that points at
    bool operator==(const Content&) const = default;
  };

  // Stops early at `until`.
  Prologue(const Program& program, const Function& function, LinkAddr until = LinkAddr{});

  [[nodiscard]] LinkAddr end() const { return end_; }
  [[nodiscard]] Content in_register(unsigned dwarf_register) const;
  [[nodiscard]] Content in_frame(std::int64_t address, std::int64_t size) const;

  // The place in the frame that a register points at afterwards, if it does.
  [[nodiscard]] std::optional<std::int64_t> frame_address_in(unsigned dwarf_register) const;
  // The first thing that was put there; none if nothing was.
  [[nodiscard]] std::optional<Content> first_in_frame(std::int64_t address) const;
  [[nodiscard]] std::optional<Content> first_in_register(unsigned dwarf_register) const;
  // Whether it uses what the caller left there.
  [[nodiscard]] bool reads_register(unsigned dwarf_register) const;
  [[nodiscard]] bool reads_stack(std::int64_t offset) const { return stack_read_.contains(offset); }

 private:
  class Follower;
  static constexpr unsigned kRegisters = 33;  // the integer ones, %rip, and 16 vector ones

  struct Store {
    std::int64_t address;
    std::int64_t size;
    Content content;
  };

  LinkAddr end_;
  std::array<Content, kRegisters> registers_;
  std::array<std::optional<Content>, kRegisters> first_written_;
  std::uint64_t registers_read_ = 0;
  std::set<std::int64_t> stack_read_;
  std::vector<Store> stores_;
};

// Where in the frame the stack pointer points after the pushes that `function` starts with. None if
// it is lowered anywhere else too.
std::optional<std::int64_t> resting_stack_pointer(const Program& program, const Function& function);

}  // namespace sdt
