// Writes the few A64 instructions that stubs and relays are made of.
#pragma once

#include <cstring>
#include <utility>

#include "arch/aarch64/encoding.h"
#include "source/inprocess/code_change.h"

namespace sdt::aarch64 {

// Branches and loads with a distance of 0.
constexpr std::uint32_t if_zero(unsigned x) { return 0xb4000000 | x; }
constexpr std::uint32_t if_not_zero(unsigned x) { return 0xb5000000 | x; }
constexpr std::uint32_t if_clear(unsigned x, unsigned bit) {
  return 0x36000000 | bit / 32 << 31 | bit % 32 << 19 | x;
}
constexpr std::uint32_t load_literal(unsigned x) { return 0x58000000 | x; }
constexpr std::uint32_t take_address(unsigned x) { return 0x10000000 | x; }

constexpr std::uint32_t jump_through(unsigned x) { return 0xd61f0000 | x << 5; }
constexpr std::uint32_t call_through(unsigned x) { return 0xd63f0000 | x << 5; }

// The same instruction with another distance, which must fit.
constexpr std::uint32_t with_distance(Code code, std::int64_t distance) {
  const auto words = static_cast<std::uint32_t>(distance >> (code.is_adrp() ? 14 : 2));
  if (code.is_jump() || code.is_call()) return (code.bits & 0xfc000000) | (words & 0x3ffffff);
  if (code.is_bit_branch()) return (code.bits & 0xfff8001f) | (words & 0x3fff) << 5;
  const std::uint32_t bits = (code.bits & 0xff00001f) | (words & 0x7ffff) << 5;
  if (!code.is_adr() && !code.is_adrp()) return bits;
  return (bits & 0x9fffffff) | static_cast<std::uint32_t>(distance >> (code.is_adrp() ? 12 : 0) & 3)
                                   << 29;
}

class Assembler {
 public:
  using Label = std::size_t;

  explicit Assembler(RuntimeAddr origin = {}, inprocess::MachineCode start = {})
      : origin_(origin), code_(std::move(start)) {}

  [[nodiscard]] std::size_t size() const { return code_.size(); }
  [[nodiscard]] RuntimeAddr here() const { return origin_ + size(); }
  inprocess::MachineCode take() { return std::move(code_); }

  // Each gives the place of what it has put.
  Label put(std::uint32_t bits) { return put_bytes(memory_of(bits)); }
  Label put_address(RuntimeAddr address) { return put_bytes(memory_of(address)); }
  void put_aimed(std::uint32_t bits, RuntimeAddr target) {
    put(with_distance({bits}, static_cast<std::int64_t>(target - here())));
  }
  void put_jump(RuntimeAddr target) { put_aimed(jump_by(0), target); }

  // adrp and add, which reach 4 GB.
  void put_address_in(unsigned x, RuntimeAddr address) {
    put_page_in(x, address);
    put(0x91000000 | (raw(address) & 4095) << 10 | x << 5 | x);
  }
  void put_page_in(unsigned x, RuntimeAddr address) {
    const auto pages = static_cast<std::int64_t>(raw(address) / 4096 - raw(here()) / 4096);
    put(with_distance({0x90000000 | x}, pages * 4096));
  }

  // Makes the instruction there refer to what comes next.
  void aim_here(Label instruction) {
    const std::uint32_t bits = with_distance(Code::at(code_, instruction),
                                             static_cast<std::int64_t>(size() - instruction));
    std::memcpy(&code_[instruction], &bits, sizeof bits);
  }

 private:
  Label put_bytes(Bytes bytes) {
    code_.insert(code_.end(), bytes.begin(), bytes.end());
    return size() - bytes.size();
  }

  RuntimeAddr origin_;
  inprocess::MachineCode code_;
};

}  // namespace sdt::aarch64
