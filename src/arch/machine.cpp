#include "arch/machine.h"

namespace sdt {
namespace {

#if defined(__x86_64__)
constexpr Arch kHostArch = Arch::x86_64;
#elif defined(__i386__)
constexpr Arch kHostArch = Arch::x86_32;
#elif defined(__aarch64__)
constexpr Arch kHostArch = Arch::aarch64;
#elif defined(__arm__)
constexpr Arch kHostArch = Arch::arm;
#elif defined(__riscv)
constexpr Arch kHostArch = Arch::riscv;
#elif defined(__powerpc__)
constexpr Arch kHostArch = Arch::powerpc;
#elif defined(__s390__)
constexpr Arch kHostArch = Arch::s390;
#else
constexpr Arch kHostArch = Arch::other;
#endif

}  // namespace

std::string_view machine_name(Machine machine) {
  const bool wide = machine.word_size == 8;
  switch (machine.arch) {
    case Arch::x86_64:
      return wide ? "x86_64" : "x32";
    case Arch::x86_32:
      return "i386";
    case Arch::aarch64:
      return machine.big_endian ? "aarch64_be" : "aarch64";
    case Arch::arm:
      return machine.big_endian ? "armeb" : "arm";
    case Arch::riscv:
      return wide ? "riscv64" : "riscv32";
    case Arch::powerpc:
      if (!wide) return "ppc";
      return machine.big_endian ? "ppc64" : "ppc64le";
    case Arch::s390:
      return wide ? "s390x" : "s390";
    case Arch::other:
      break;
  }
  return "unknown";
}

Machine host_machine() {
  return {kHostArch, sizeof(void*), __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__};
}

bool runs_on_this_host(Machine machine) {
  if (machine.big_endian != host_machine().big_endian) return false;
  if (machine.arch == Arch::x86_32 && kHostArch == Arch::x86_64) return true;
  return machine.arch == kHostArch && machine.arch != Arch::other;
}

bool starts_with_marker_nop(Machine machine, Bytes code) {
  const auto starts_with = [&](std::uint32_t instruction, std::size_t size, bool big_endian) {
    ByteReader reader(code, big_endian);
    return reader.number(size) == instruction && reader.ok();
  };
  switch (machine.arch) {
    case Arch::x86_64:
    case Arch::x86_32:  // some headers use the five-byte NOP
      return starts_with(0x90, 1, false) || starts_with(0x0f1f4400, 4, true);
    case Arch::aarch64:
      return starts_with(0xd503201f, 4, false);
    case Arch::arm:  // `nop` and the older `mov r, r`, in ARM and in Thumb
      return starts_with(0xe320f000, 4, false) || starts_with(0xe1a00000, 4, false) ||
             starts_with(0xbf00, 2, false) || starts_with(0x46c0, 2, false) ||
             (machine.big_endian && starts_with(0xe1a00000, 4, true));
    case Arch::riscv:
      return starts_with(0x00000013, 4, false) || starts_with(0x0001, 2, false);
    case Arch::powerpc:
      return starts_with(0x60000000, 4, machine.big_endian);
    case Arch::s390:
      return starts_with(0x47000000, 4, true) || starts_with(0x0700, 2, true);
    case Arch::other:
      break;
  }
  return false;
}

bool is_thumb_nop(Machine machine, Bytes code) {
  return machine.arch == Arch::arm && code.size() >= 2 &&
         starts_with_marker_nop(machine, code.first(2));
}

}  // namespace sdt
