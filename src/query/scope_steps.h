// The steps by which a hit is stored for a later one, and finds an earlier one.
#pragma once

#include "query/site_values.h"
#include "query/step_list.h"

namespace sdt {

// The first step of any program that has a scope: in Go, scopes are the goroutine's.
void begin_scopes(const SiteValues& values, StepList& list);

// `op` is HIT_OP_OPEN or HIT_OP_FIND. `identity` is the slot for Pairing::By::value. Returns the
// step's index.
std::size_t add_pair_step(hit_op op, const SiteValues& values, const Pairing& pairing,
                          std::uint8_t identity, unsigned flags, StepList& list);
// The value that a span's halves share, if it takes a text's room.
bool has_text_key(const Site& site);

hit_step& add_carry(std::uint8_t slot, StepList& list);
// Counts `loss` unless the start that was found has the same value.
void add_identity_check(const ValueInfo& identity, std::uint8_t size, hit_loss loss,
                        StepList& list);

// The return address of the call.
void add_caller_fetch(const Site& entry, std::uint8_t into, StepList& list);

// Ends the program of a tail call that was not followed, and counts that.
void require_return(const SiteValues& values, StepList& list);

// The scope of Question::during. Its starts have two values after the terms.
class DuringSteps {
 public:
  DuringSteps(std::uint8_t scope, bool is_of_calls, std::uint8_t term_count)
      : scope_(scope), is_of_calls_(is_of_calls), key_(term_count) {}

  // Finds the pair that the hit is inside. Returns the index of the step that fails if there is
  // none.
  std::size_t peek(const SiteValues& values, StepList& list) const;
  // These two come after the terms are fetched, and before any other slot is kept.
  void open(const SiteValues& values, Role role, Field identity, StepList& list) const;
  void close(const SiteValues& values, Field identity, StepList& list) const;
  // Drops the calls that had the frame of the one that begins here, or a deeper one.
  void drop_unwound(const SiteValues& values, StepList& list) const;

 private:
  std::size_t peek_from(const SiteValues& values, std::uint64_t above, StepList& list) const;
  bool fetch_key(const SiteValues& values, Field identity, StepList& list) const;
  [[nodiscard]] hit_step step_of(hit_op op) const;

  std::uint8_t scope_;
  bool is_of_calls_;
  std::uint8_t key_;  // a call has its frame there, and its return address in the next slot
};

// A value that DWARF gives as it was at the entry needs a hidden probe there, which stores the
// registers by its frame. They stay until the next call in that frame replaces them.
void store_entry_registers(const SiteValues& values, const Pairing& call, StepList& list);
void borrow_entry_registers(const SiteValues& values, const Pairing& call,
                            const std::vector<Formula>& formulas, StepList& list);

}  // namespace sdt
