// The processor that a file was built for.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/byte_reader.h"

namespace sdt {

enum class Arch : std::uint8_t { x86_64, x86_32, aarch64, arm, riscv, powerpc, s390, other };

struct Machine {
  Arch arch = Arch::other;
  std::uint8_t word_size = 8;  // of a pointer, and of the addresses in a note
  bool big_endian = false;
};

// "x86_64", "i386", "aarch64", "arm", "riscv64", "ppc64le", "s390x", ...
std::string_view machine_name(Machine machine);

Machine host_machine();

// Whether this host's kernel can run, and so probe, files of `machine`.
bool runs_on_this_host(Machine machine);

// Whether `code` starts with a NOP that marker headers emit for this machine.
bool starts_with_marker_nop(Machine machine, Bytes code);

// Whether that NOP is ARM's two-byte one.
bool is_thumb_nop(Machine machine, Bytes code);

}  // namespace sdt
