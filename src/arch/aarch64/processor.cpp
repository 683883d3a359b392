#include "arch/processor.h"

#include <elf.h>
#include <fmt/format.h>

#include "arch/aarch64/call_convention.h"
#include "arch/aarch64/encoding.h"

namespace sdt::aarch64 {
namespace {

constexpr std::string_view kNames[] = {"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",
                                       "x8",  "x9",  "x10", "x11", "x12", "x13", "x14", "x15",
                                       "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23",
                                       "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp"};
constexpr unsigned kInOrder[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

constexpr ProcessorFacts kFacts{
    .name = "AArch64",
    .register_names = kNames,
    .stack_pointer = kSp,
    .first_vector = kV0,
    .vector_count = 32,
    .argument_registers = std::span(kInOrder).first(8),
    .return_column = kLink,
    .code_unit = 4,
    .goroutine = kGoroutine,
    .go_registers = kInOrder,
    .go_float_registers = 16,
    .relocations = {R_AARCH64_RELATIVE, R_AARCH64_IRELATIVE, R_AARCH64_ABS64, R_AARCH64_GLOB_DAT,
                    R_AARCH64_JUMP_SLOT, R_AARCH64_TLS_TPREL, R_AARCH64_TLS_DTPMOD,
                    R_AARCH64_TLSDESC},
    .switch_head_size = 4};

std::uint64_t past_landing_pads(Bytes code) {
  std::uint64_t at = 0;
  while (at < 8 && Code::at(code, at).is_landing_pad()) at += 4;
  return at;
}

class ArmProcessor final : public Processor {
 public:
  ArmProcessor() : Processor(kFacts) {}

  [[nodiscard]] std::string spell(const Location& location) const override {
    if (const auto* held = std::get_if<Register>(&location)) return std::string(held->name);
    if (const auto* stored = std::get_if<InMemory>(&location)) {
      return fmt::format("[{}, {}]", stored->address.base.value_or(Register{"sp"}).name,
                         stored->address.displacement);
    }
    const auto* number = std::get_if<Constant>(&location);
    return number != nullptr ? std::to_string(static_cast<std::int64_t>(number->value)) : "";
  }

  [[nodiscard]] std::vector<Passing> classify(const TypeLayout& layout) const override {
    return aarch64::classify(layout);
  }
  [[nodiscard]] std::vector<CallMove> result_moves(const PassedType& result, CallCursor cursor,
                                                   const Prototype& /*prototype*/) const override {
    return aarch64::result_moves(result, cursor);
  }
  [[nodiscard]] std::vector<CallMove> argument_moves(
      const PassedType& type, CallCursor cursor, const Prototype& /*prototype*/) const override {
    return aarch64::argument_moves(type, cursor);
  }

  // The block follows two words of the C library's.
  [[nodiscard]] std::int64_t offset_of(const ThreadBlock& block) const override {
    return static_cast<std::int64_t>(16 + ((raw(block.start) - 16) & (block.alignment - 1)));
  }

  // `stp x16, x30, [sp, #-16]!`, which no function starts with.
  [[nodiscard]] bool starts_as_the_plt(Bytes code) const override {
    return Code::at(code, past_landing_pads(code)).bits == 0xa9bf7bf0;
  }

  [[nodiscard]] std::vector<std::uint8_t> switch_code(std::int64_t distance,
                                                      bool is_on) const override {
    if (!can_branch(distance) || distance % 4 != 0) return {};
    const std::uint32_t code = is_on ? jump_by(distance) : kNop;
    return {memory_of(code).begin(), memory_of(code).end()};
  }

  // After `stp x29, x30, [sp, #-N]!; mov x29, sp`, and short of what follows their restoring.
  [[nodiscard]] std::optional<std::uint64_t> frame_size(Bytes code, std::uint64_t offset,
                                                        std::uint8_t /*word_size*/) const override {
    const std::uint64_t at = past_landing_pads(code);
    const Code save = Code::at(code, at);
    const Code here = Code::at(code, offset & ~std::uint64_t{3});
    const bool is_leaving = here.is(0xfffff000, 0xd65f0000) || here.bits == 0xd50323bf;
    if (!save.is(0xffe07fff, 0xa9a07bfd) || Code::at(code, at + 4).bits != 0x910003fd ||
        offset < at + 8 || is_leaving) {
      return std::nullopt;
    }
    return -8 * save.signed_field(15, 7);
  }

  // The kernel's frame has a siginfo_t, and then a ucontext_t.
  [[nodiscard]] std::optional<std::uint64_t> signal_registers(Bytes code) const override {
    constexpr std::uint32_t kReturnFromSignal = 139;
    const bool returns = sets_call_number(Code::at(code), kReturnFromSignal) &&
                         Code::at(code, 4).bits == kSystemCall;
    return returns ? std::optional<std::uint64_t>(128 + 184) : std::nullopt;
  }
};

}  // namespace

const Processor& processor() {
  static const ArmProcessor instance;
  return instance;
}

}  // namespace sdt::aarch64
