// What a function's first instructions have done so far. Registers go by their DWARF numbers.
#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "arch/processor.h"

namespace sdt {

// A stack that was aligned lies at an unknown distance; this one keeps it clear of all else.
constexpr std::int64_t kRealignedFrame = -(std::int64_t{1} << 40);

struct PrologueState {
  static constexpr unsigned kMostRegisters = 96;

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

  struct Store {
    std::int64_t address;
    std::int64_t size;
    Content content;
  };

  PrologueState(const Processor& processor, LinkAddr start);

  [[nodiscard]] Content in_register(unsigned number) const;
  [[nodiscard]] Content in_frame(std::int64_t address, std::int64_t size) const;
  // The place in the frame that a register points at, if it does.
  [[nodiscard]] std::optional<std::int64_t> frame_address_in(unsigned number) const;
  // The first thing that was put there; none if nothing was.
  [[nodiscard]] std::optional<Content> first_in_frame(std::int64_t address) const;
  [[nodiscard]] std::optional<Content> first_in_register(unsigned number) const;
  // Whether what the caller left there has been used.
  [[nodiscard]] bool reads_register(unsigned number) const;
  [[nodiscard]] bool reads_stack(std::int64_t offset) const { return stack_read.contains(offset); }

  void note_read(unsigned number);
  void note_load(const Content& loaded);
  void write(unsigned number, const Content& content);

  LinkAddr end;  // the next instruction
  std::vector<Content> registers;
  std::map<unsigned, Content> first_written;
  std::bitset<kMostRegisters> registers_read;
  std::set<std::int64_t> stack_read;
  std::vector<Store> stores;
};

// Applies one processor's instructions to a PrologueState.
class PrologueFollower {
 public:
  virtual ~PrologueFollower() = default;
  // False where the frame stops being as the function's body has it.
  virtual bool step(Bytes code) = 0;
};

}  // namespace sdt
