// What function probes and values must know of a file's processor, beside its instructions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "arch/call_moves.h"
#include "arch/machine.h"
#include "arch/type_layout.h"
#include "site/formula.h"

namespace sdt {

// Registers go by their DWARF numbers.
struct ProcessorFacts {
  static constexpr unsigned kVectorArguments = 8;

  std::string_view name;
  std::span<const std::string_view> register_names;  // as in Register; the general ones
  std::uint8_t stack_pointer = 0;
  std::uint8_t first_vector = 0;
  std::uint8_t vector_count = 0;
  std::span<const unsigned> argument_registers;
  // What a call pushes. With none it leaves the return address in the register `return_column`.
  std::uint8_t return_address_size = 0;
  std::uint8_t return_column = 0;  // in unwind tables
  std::uint8_t code_unit = 1;      // every instruction is a multiple of this long
  bool has_x87 = false;            // and so `long double` is not of quadruple precision

  // Since Go 1.17 and 1.18.
  std::uint8_t goroutine = 0;
  std::span<const unsigned> go_registers;
  std::uint8_t go_float_registers = 0;

  struct Relocations {
    std::uint32_t relative, resolved, word, variable, function;
    std::uint32_t thread_offset, thread_module, thread_descriptor;
  } relocations{};
  std::uint8_t thread_vector_at = 0;  // glibc's, from the thread pointer
  std::uint8_t switch_head_size = 0;  // the bytes that tell a switch's state
};

struct ThreadBlock {
  LinkAddr start{};
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;
};

class Processor : public ProcessorFacts {
 public:
  explicit Processor(const ProcessorFacts& facts) : ProcessorFacts(facts) {}
  virtual ~Processor() = default;

  [[nodiscard]] bool has_link_register() const { return return_address_size == 0; }
  [[nodiscard]] bool is_vector(std::uint64_t number) const {
    return number - first_vector < vector_count;
  }
  [[nodiscard]] bool is_in_vector(const CallPlace& place) const {
    return place.kind == CallPlace::Kind::in_register && is_vector(place.number);
  }
  [[nodiscard]] bool carries_arguments(unsigned number) const;
  [[nodiscard]] std::optional<std::uint8_t> number_of(const Register& reg) const;
  // All of a general register, or the low eight bytes of a vector one.
  [[nodiscard]] Formula register_value(std::uint64_t number) const;

  // As a marker's note would have it, without the size.
  [[nodiscard]] virtual std::string spell(const Location& location) const = 0;

  // For a type that is trivial to copy.
  [[nodiscard]] virtual std::vector<Passing> classify(const TypeLayout& layout) const = 0;
  // Each gives first what the rules give.
  [[nodiscard]] virtual std::vector<CallMove> result_moves(const PassedType& result,
                                                           CallCursor cursor,
                                                           const Prototype& prototype) const = 0;
  [[nodiscard]] virtual std::vector<CallMove> argument_moves(const PassedType& type,
                                                             CallCursor cursor,
                                                             const Prototype& prototype) const = 0;
  // The integer registers that are still free for arguments.
  [[nodiscard]] virtual std::span<const unsigned> free_registers(const CallCursor& cursor) const {
    return argument_registers.subspan(cursor.integers);
  }
  // Whether GCC may have given a function another convention without saying so.
  [[nodiscard]] virtual bool has_unmarked_convention() const { return false; }

  // From the thread pointer to the executable's thread-local variables.
  [[nodiscard]] virtual std::int64_t offset_of(const ThreadBlock& block) const = 0;
  [[nodiscard]] virtual bool starts_as_the_plt(Bytes code) const = 0;
  // Of a switch whose code lies this far away; empty if that is too far.
  [[nodiscard]] virtual std::vector<std::uint8_t> switch_code(std::int64_t distance,
                                                              bool is_on) const = 0;

  // For code without unwind tables: how far above the frame pointer the caller's stack pointer is,
  // `offset` bytes into the function that `code` starts with. None where the code shows no such.
  [[nodiscard]] virtual std::optional<std::uint64_t> frame_size(Bytes code, std::uint64_t offset,
                                                                std::uint8_t word_size) const = 0;
  // Where `code` ends a signal handler and has no unwind table: from the stack pointer to the
  // interrupted registers, which lie there in the order of their numbers.
  [[nodiscard]] virtual std::optional<std::uint64_t> signal_registers(Bytes /*code*/) const {
    return std::nullopt;
  }
};

// Null for one whose markers are all that we know.
const Processor* find_processor(Machine machine);
// For a file whose machine has been checked. Any other is taken for the host's.
const Processor& processor_of(Machine machine);
// Where no engine runs, x86-64's.
const Processor& host_processor();

namespace x86_64 {
const Processor& processor();
}
namespace aarch64 {
const Processor& processor();
}

}  // namespace sdt
