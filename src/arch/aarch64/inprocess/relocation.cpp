#include "arch/aarch64/inprocess/relocation.h"

namespace sdt::aarch64 {
namespace {

constexpr std::uint32_t kReturnFromSignal = 139;

void put_literal_load(Code code, RuntimeAddr literal, Assembler& out) {
  const unsigned kind = code.field(30, 2);
  const unsigned to = code.field(0, 5);
  if (!code.has(26)) {
    constexpr std::uint32_t kLoads[] = {0xb9400000, 0xf9400000, 0xb9800000};  // ldr w, ldr x, ldrsw
    if (kind == 3 || code.general(0) == kZero) return;  // it only fills a cache
    out.put_address_in(to, literal);
    out.put(kLoads[kind] | to << 5 | to);
    return;
  }
  constexpr std::uint32_t kLoads[] = {0xbd400000, 0xfd400000, 0x3dc00000};  // ldr s, d, q
  out.put(0xf81f0ff0);                                                      // str x16, [sp, #-16]!
  out.put_address_in(kScratch, literal);
  out.put(kLoads[kind] | kScratch << 5 | to);
  out.put(0xf84107f0);  // ldr x16, [sp], #16
}

}  // namespace

// The kernel shows the address of a system call or a trap to handlers and unwinders, and those know
// the end of a signal handler by its code.
bool is_movable(Code code) {
  const bool calls_through_link =
      code.is_call_through_register() &&
      (code.general(5) == kLink || (code.has(24) && code.general(0) == kLink));
  const bool is_unallocated_load = code.is_literal_load() && code.has(26) && code.field(30, 2) == 3;
  return !code.is_exception() && !code.is(0xffff0000, 0) && !calls_through_link &&
         !is_unallocated_load && !sets_call_number(code, kReturnFromSignal);
}

void put_moved(Code code, RuntimeAddr home, Assembler& out) {
  const RuntimeAddr target{code.target_from(raw(home)).value_or(0)};
  if (code.is_jump() || code.is_call()) {
    out.put_jump(target);
  } else if (code.is_conditional()) {
    // These reach only a little way, so each leads to a jump that is otherwise hopped over.
    out.put_aimed(code.bits, out.here() + 8);
    out.put_jump(out.here() + 8);
    out.put_jump(target);
  } else if (code.is_adrp()) {
    out.put_page_in(code.field(0, 5), target);
  } else if (code.is_adr()) {
    if (code.general(0) != kZero) out.put_address_in(code.general(0), target);
  } else if (code.is_literal_load()) {
    put_literal_load(code, target, out);
  } else if (code.is_call_through_register()) {
    // From a page that is not guarded, a `br` may arrive wherever a `blr` may.
    out.put(code.bits & ~(1U << 21));
  } else if (code.bits != kNop) {
    out.put(code.bits);
  }
}

}  // namespace sdt::aarch64
