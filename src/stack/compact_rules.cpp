#include "stack/compact_rules.h"

#include <algorithm>

#include "elf/encoded_reader.h"
#include "hit/unwind_tables.h"

namespace sdt {
namespace {

constexpr std::uint64_t kBp = HIT_FRAME_POINTER;
constexpr std::uint64_t kSp = HIT_STACK_POINTER;
constexpr std::uint64_t kReturnAddress =
    HIT_HAS_LINK_REGISTER ? HIT_LINK_REGISTER : HIT_SITE_ADDRESS;
constexpr std::size_t kMostRememberedStates = 64;
// In place of the words below the frame's top at which a register is saved.
constexpr std::uint64_t kUnchanged = 0;
constexpr std::uint64_t kUndefined = ~std::uint64_t{0};
constexpr std::uint64_t kElsewhere = kUndefined - 1;

struct FrameState {
  std::uint64_t base = kElsewhere;
  std::uint64_t size = 0;
  std::uint64_t saved_bp = kUnchanged;
  std::uint64_t saved_return_address = HIT_HAS_LINK_REGISTER ? kUnchanged : kElsewhere;
  bool moves_sp = false;  // it has a rule of its own, as in longjmp

  void save(std::uint64_t number, std::uint64_t where) {
    if (number == kBp) saved_bp = where;
    if (number == kReturnAddress) saved_return_address = where;
    moves_sp |= number == kSp;
  }

  [[nodiscard]] std::uint32_t rule() const {
    if (saved_return_address == kUndefined) return HIT_OUTERMOST;
    const bool is_linked = HIT_HAS_LINK_REGISTER && saved_return_address == kUnchanged;
    const std::uint64_t above_return =
        is_linked ? std::uint64_t{HIT_STILL_LINKED} : saved_return_address - 1;
    const std::uint64_t below_return = saved_bp == kUnchanged ? 0 : saved_bp - saved_return_address;
    const bool are_near = is_linked ? saved_bp == kUnchanged
                                    : above_return < std::max<std::uint64_t>(HIT_STILL_LINKED, 1) &&
                                          below_return <= HIT_MOST_SAVED_BP;
    if ((base != kSp && base != kBp) || !are_near || moves_sp || size % 8 != 0 ||
        size / 8 >> (32 - HIT_FRAME_SIZE_SHIFT) != 0) {
      return HIT_NEEDS_SNAPSHOT;
    }
    return (base == kSp ? HIT_ABOVE_SP : HIT_ABOVE_BP) | below_return << HIT_SAVED_BP_SHIFT |
           above_return << HIT_RETURN_SHIFT | size / 8 << HIT_FRAME_SIZE_SHIFT;
  }
};

class RuleWriter {
 public:
  void add(const UnwindEntry& entry) {
    if (entry.start < at_ || entry.first_instructions.empty() ||
        entry.return_column != kReturnAddress)
      return;
    code_factor_ = entry.code_factor;
    data_factor_ = entry.data_factor;
    at_ = entry.start;
    end_ = entry.start + entry.size;
    state_ = {};
    remembered_.clear();
    if (run(entry.first_instructions)) {
      first_state_ = state_;
      if (run(entry.instructions)) advance(end_ - at_);
    }
    put(HIT_NEEDS_SNAPSHOT);
    at_ = end_;
  }

  std::vector<CompactRule> take() { return std::move(rules_); }

 private:
  void put(std::uint32_t rule) {
    if (!rules_.empty() && rules_.back().from == at_) rules_.pop_back();
    if (rules_.empty() || rules_.back().rule != rule) rules_.push_back({at_, rule});
  }

  void advance(std::uint64_t distance) {
    put(state_.rule());
    at_ = at_ + std::min(distance, end_ - at_);
  }

  [[nodiscard]] std::uint64_t in_words(std::uint64_t factored) const {
    return factored * data_factor_ % 8 == 0 ? factored * data_factor_ / 8 : kElsewhere;
  }

  void restore(std::uint64_t number) {
    if (number == kBp) state_.saved_bp = first_state_.saved_bp;
    if (number == kReturnAddress) state_.saved_return_address = first_state_.saved_return_address;
  }

  bool run(Bytes instructions) {
    EncodedReader reader(instructions, {});
    while (!reader.at_end()) {
      if (!perform(reader.byte(), reader) || !reader.ok()) return false;
    }
    return true;
  }

  bool perform(std::uint8_t code, EncodedReader& reader) {
    const std::uint8_t low = code & 0x3f;
    switch (code != low ? code - low : code) {
      case DW_CFA_advance_loc:
        advance(low * code_factor_);
        return true;
      case DW_CFA_advance_loc1:
      case DW_CFA_advance_loc2:
      case DW_CFA_advance_loc4:
        advance(reader.number(1U << (code - DW_CFA_advance_loc1)) * code_factor_);
        return true;
      case DW_CFA_offset:
        state_.save(low, in_words(reader.leb128()));
        return true;
      case DW_CFA_restore:
        restore(low);
        return true;
      case DW_CFA_def_cfa:
        state_.base = reader.leb128();
        [[fallthrough]];
      case DW_CFA_def_cfa_offset:
        state_.size = reader.leb128();
        return true;
      case DW_CFA_def_cfa_register:
        state_.base = reader.leb128();
        return true;
      case DW_CFA_def_cfa_expression:
        state_.base = kElsewhere;
        reader.take(reader.leb128());
        return true;
      case DW_CFA_remember_state:
        remembered_.push_back(state_);
        return remembered_.size() <= kMostRememberedStates;
      case DW_CFA_restore_state:
        if (remembered_.empty()) return false;
        state_ = remembered_.back();
        remembered_.pop_back();
        return true;
      case DW_CFA_nop:
      case DW_CFA_AARCH64_negate_ra_state:  // every return address has its signature taken off
        return true;
      default:
        return perform_on(reader.leb128(), code, reader);
    }
  }

  bool perform_on(std::uint64_t number, std::uint8_t code, EncodedReader& reader) {
    switch (code) {
      case DW_CFA_offset_extended:
        state_.save(number, in_words(reader.leb128()));
        return true;
      case DW_CFA_undefined:
      case DW_CFA_same_value:
        state_.save(number, code == DW_CFA_undefined ? kUndefined : kUnchanged);
        return true;
      case DW_CFA_restore_extended:
        restore(number);
        return true;
      case DW_CFA_expression:
      case DW_CFA_val_expression:
        reader.take(reader.leb128());
        state_.save(number, kElsewhere);
        return true;
      case DW_CFA_register:
      case DW_CFA_offset_extended_sf:
        reader.leb128();
        state_.save(number, kElsewhere);
        return true;
      default:
        return code == DW_CFA_GNU_args_size;
    }
  }

  std::vector<CompactRule> rules_;
  LinkAddr at_{};
  LinkAddr end_{};
  std::uint64_t code_factor_ = 1;
  std::uint64_t data_factor_ = 8;
  FrameState state_;
  FrameState first_state_;
  std::vector<FrameState> remembered_;
};

}  // namespace

std::vector<CompactRule> compact_rules(std::vector<UnwindEntry> entries) {
  std::sort(entries.begin(), entries.end(),
            [](const UnwindEntry& a, const UnwindEntry& b) { return a.start < b.start; });
  RuleWriter writer;
  for (const UnwindEntry& entry : entries) writer.add(entry);
  return writer.take();
}

}  // namespace sdt
