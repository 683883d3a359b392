#include <algorithm>

#include "arch/aarch64/code/analyses.h"
#include "arch/aarch64/code/effects.h"

namespace sdt::aarch64 {
namespace {

using Content = PrologueState::Content;

class Follower final : public PrologueFollower {
 public:
  explicit Follower(PrologueState& state) : state_(state) {}

  bool step(Bytes bytes) override {
    const Code code = Code::at(bytes);
    const Effects effects = effects_of(code);
    for (unsigned number = 0; number < kRegisterCount; ++number) {
      if (effects.reads[number]) state_.note_read(number);
    }
    if (const auto transfer = as_transfer(code)) return follow(*transfer);
    if (effects.writes[kSp]) return grow_frame(code);
    Content result;
    if (const auto copy = as_copy(code)) result = result_of(*copy);
    if (code.is_adr() || code.is_adrp()) {
      result = {Content::Kind::module_address,
                static_cast<std::int64_t>(code.target_from(raw(state_.end)).value_or(0))};
    }
    for (unsigned number = 0; number < kRegisterCount; ++number) {
      if (effects.writes[number]) state_.write(number, result);
    }
    return true;
  }

 private:
  std::int64_t& stack_top() { return state_.registers[kSp].number; }

  [[nodiscard]] Content held_in(unsigned number, std::uint64_t size) const {
    Content content =
        number == kZero ? Content{Content::Kind::constant} : state_.in_register(number);
    // A vector register that is as it was passed has more than a word.
    if (number >= kV0 && !state_.first_in_register(number)) content.size = 16;
    content.size = std::min(content.size, size);
    return content;
  }

  [[nodiscard]] Content result_of(const Copy& copy) const {
    Content content = held_in(copy.from, copy.size);
    if (copy.plus == 0) return content;
    content.number =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(content.number) + copy.plus);
    return content.kind >= Content::Kind::frame_address && !content.is_pointee ? content
                                                                               : Content{};
  }

  // Once it is released, the epilogue has begun.
  bool grow_frame(Code code) {
    const bool aligns = code.is(0xff800000, 0x92000000);
    const auto growth = growth_of(code);
    if (!aligns && growth.value_or(-1) < 0) return false;
    stack_top() += aligns ? kRealignedFrame : -growth.value_or(0);
    return true;
  }

  bool follow(const Transfer& transfer) {
    if (transfer.base == kSp && transfer.writeback > 0) return false;
    const auto frame = transfer.index ? std::nullopt : state_.frame_address_in(transfer.base);
    const Content pointer = state_.in_register(transfer.base);
    const auto move = [&](unsigned number, std::int64_t offset) {
      if (!transfer.is_load) {
        if (frame)
          state_.stores.push_back({*frame + offset, transfer.size, held_in(number, transfer.size)});
        return;
      }
      Content content;
      if (frame) {
        content = state_.in_frame(*frame + offset, transfer.size);
      } else if (offset == 0 && !transfer.index && !pointer.is_pointee &&
                 pointer.kind < Content::Kind::frame_address) {
        content = {pointer.kind, pointer.number, 16, true};
      }
      content.size = std::min<std::uint64_t>(content.size, transfer.size);
      state_.note_load(content);
      if (number != kZero) state_.write(number, content);
    };
    move(transfer.first, transfer.offset);
    if (transfer.second) move(*transfer.second, transfer.offset + transfer.size);
    if (transfer.base == kSp) {
      stack_top() += transfer.writeback;
    } else if (transfer.writeback != 0) {
      state_.write(transfer.base, {});
    }
    return true;
  }

  PrologueState& state_;
};

}  // namespace

std::unique_ptr<PrologueFollower> follow_prologue(PrologueState& state) {
  return std::make_unique<Follower>(state);
}

std::optional<std::int64_t> resting_stack_pointer(Bytes code) {
  std::int64_t top = 0;
  bool is_leading = true;
  for (std::uint64_t at = 0; at < code.size(); at += 4) {
    const auto growth = growth_of(Code::at(code, at));
    if (!growth || (*growth > 0 && !is_leading)) return std::nullopt;
    if (*growth > 0) top -= *growth;
    is_leading &=
        instruction_set().decode(code.subspan(at), {}).value_or(Instruction{}).flow == Flow::next;
  }
  return top;
}

}  // namespace sdt::aarch64
