// A place in a file's code that can be probed. Markers, switches, function probes and instruction
// probes all end as this one value.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "site/argument.h"

namespace sdt {

enum class SiteKind : std::uint8_t { marker, code_switch, entry, exit, instruction };

constexpr bool is_function_probe(SiteKind kind) {
  return kind != SiteKind::marker && kind != SiteKind::code_switch;
}

// Whether the kernel's reference counter, given the offset, raises what the program reads.
enum class KernelReach : std::uint8_t {
  always,
  after_loading,  // only once the loader is done: until then it raises a copy in a lower mapping
  never,          // no bytes in the file, an odd offset, or another writable mapping comes first
};

struct Semaphore {
  LinkAddr address{};
  std::optional<FileOffset> offset;  // none in .bss
  KernelReach reach = KernelReach::always;
  bool operator==(const Semaphore&) const = default;
};

struct Site {
  SiteKind kind = SiteKind::marker;
  std::string provider;  // for a function probe, the module's short name
  std::string name;      // for a function probe, "entry", "return" or the offset in hex
  std::string function;  // demangled; empty where unknown
  LinkAddr address{};
  std::optional<FileOffset> offset;  // always there unless the site has a problem
  std::optional<Semaphore> semaphore;
  std::vector<Argument> args;
  bool has_declared_types = false;     // our note, DWARF or a signature gave names and kinds
  bool has_wide_nop = false;           // a marker of ours: the patchable NOP lies at address + 1
  std::optional<std::string> problem;  // why it must never be attached
  std::vector<std::string> warnings;
};

// "shop:checkout" or "libc:malloc:entry".
std::string probe_name(const Site& site);

}  // namespace sdt
