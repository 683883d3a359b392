#include "arch/processor.h"

#include <elf.h>
#include <fmt/format.h>

#include <cstring>

#include "arch/x86_64/call_conventions.h"
#include "arch/x86_64/registers.h"
#include "arch/x86_64/wide_nop.h"
#include "base/text.h"

namespace sdt::x86_64 {
namespace {

constexpr unsigned kGoRegisters[] = {kAx, kBx, kCx, kDi, kSi, kR8, kR9, kR10, kR11};

constexpr ProcessorFacts kFacts{
    .name = "x86-64",
    .register_names = kRegisterNames,
    .stack_pointer = kSp,
    .first_vector = kXmm0,
    .vector_count = 16,
    .argument_registers = kSystemVRegisters,
    .return_address_size = 8,
    .return_column = kIp,
    .has_x87 = true,
    .goroutine = kR14,
    .go_registers = kGoRegisters,
    .go_float_registers = 15,
    .relocations = {R_X86_64_RELATIVE, R_X86_64_IRELATIVE, R_X86_64_64, R_X86_64_GLOB_DAT,
                    R_X86_64_JUMP_SLOT, R_X86_64_TPOFF64, R_X86_64_DTPMOD64, R_X86_64_TLSDESC},
    .thread_vector_at = 8,
    .switch_head_size = kWideNopJumpAt};

std::string spelt(const Register& held) {
  return fmt::format("%{}{}", held.name[0] == 'r' ? "" : "r", held.name);
}

class X86Processor final : public Processor {
 public:
  X86Processor() : Processor(kFacts) {}

  [[nodiscard]] std::string spell(const Location& location) const override {
    if (const auto* held = std::get_if<Register>(&location)) return spelt(*held);
    if (const auto* stored = std::get_if<InMemory>(&location)) {
      return fmt::format("{}({})", stored->address.displacement,
                         spelt(stored->address.base.value_or(Register{"sp"})));
    }
    const auto* number = std::get_if<Constant>(&location);
    return number != nullptr ? fmt::format("${}", static_cast<std::int64_t>(number->value)) : "";
  }

  [[nodiscard]] std::vector<Passing> classify(const TypeLayout& layout) const override {
    return x86_64::classify(layout);
  }
  [[nodiscard]] std::vector<CallMove> result_moves(const PassedType& result, CallCursor cursor,
                                                   const Prototype& prototype) const override {
    return x86_64::result_moves(result, cursor, prototype);
  }
  [[nodiscard]] std::vector<CallMove> argument_moves(const PassedType& type, CallCursor cursor,
                                                     const Prototype& prototype) const override {
    return x86_64::argument_moves(type, cursor, prototype);
  }
  [[nodiscard]] std::span<const unsigned> free_registers(const CallCursor& cursor) const override {
    return (cursor.is_microsoft ? kMicrosoftRegisters : argument_registers)
        .subspan(cursor.integers);
  }
  [[nodiscard]] bool has_unmarked_convention() const override { return true; }

  // The block ends, aligned, at the thread pointer.
  [[nodiscard]] std::int64_t offset_of(const ThreadBlock& block) const override {
    const std::uint64_t padding = -(raw(block.start) + block.size) & (block.alignment - 1);
    return static_cast<std::int64_t>(-(block.size + padding));
  }

  // `push GOT+8(%rip)`, which no function starts with.
  [[nodiscard]] bool starts_as_the_plt(Bytes code) const override {
    return as_text(code).starts_with("\xff\x35");
  }

  [[nodiscard]] std::vector<std::uint8_t> switch_code(std::int64_t distance,
                                                      bool is_on) const override {
    std::vector<std::uint8_t> code{
        SDT_WIDE_NOP_BYTES_(is_on ? kWideNopOn : kWideNopOff), SDT_WIDE_NOP_JUMP_, 0, 0, 0, 0};
    const auto from_its_end = static_cast<std::uint32_t>(distance - kWideNopSize);
    std::memcpy(&code[kWideNopJumpAt + 1], &from_its_end, 4);
    return code;
  }

  // After `push %rbp; mov %rsp,%rbp`, perhaps with an endbr before it, and short of a `ret`.
  [[nodiscard]] std::optional<std::uint64_t> frame_size(Bytes code, std::uint64_t offset,
                                                        std::uint8_t word_size) const override {
    std::string_view rest = as_text(code);
    if (!consume(rest, "\xf3\x0f\x1e\xfa")) consume(rest, "\xf3\x0f\x1e\xfb");
    const bool has_one = consume(rest, "\x55\x48\x89\xe5") || consume(rest, "\x55\x89\xe5");
    if (!has_one || offset < code.size() - rest.size() ||
        (offset < code.size() && code[offset] == 0xc3)) {
      return std::nullopt;
    }
    return 2 * word_size;
  }
};

}  // namespace

const Processor& processor() {
  static const X86Processor instance;
  return instance;
}

}  // namespace sdt::x86_64
