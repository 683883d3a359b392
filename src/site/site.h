// A place in a file's code that can be probed. Markers, switches, function probes and instruction
// probes all end as this one value.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "site/argument.h"
#include "site/condition.h"

namespace sdt {

enum class SiteKind : std::uint8_t { marker, code_switch, entry, exit, instruction, line };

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

// An instruction that is probed only to tell what a later hit of a site means.
struct Waypoint {
  static constexpr std::int32_t kLargestFrameOffset = 63 * 8;

  LinkAddr address{};
  FileOffset offset{};
  Condition condition = Condition::always;
  std::int32_t frame_offset = 0;  // as in InFunction; a multiple of 8
};

// What a waypoint tells of the calls that have left a frame by a tail call.
enum class TailWay : std::uint8_t {
  enters,   // a function begins: by such a jump, or else they are over
  jumps,    // to a function that is followed
  escapes,  // to one that is not
  returns,
};

struct TailWaypoint {
  Waypoint point;
  TailWay way = TailWay::enters;
};

// What only function probes have.
struct InFunction {
  LinkAddr start{};  // of the function
  std::string body;  // which one, where a name has several: "__strlen_avx2", "memcpy@GLIBC_2.2.5"
  // Entries and exits: the stack pointer plus this is what it was at the function's first
  // instruction, which tells one call of a thread from every other that is still running.
  std::int32_t frame_offset = 0;
  // Entries, with a link register: how far below that the return address lies during any call that
  // the function makes; 0 if there is no one such place.
  std::uint32_t return_address_depth = 0;
  // A conditional tail call is an exit only when the flags meet this.
  Condition condition = Condition::always;
  bool is_tail_call = false;
  bool can_await_return = false;  // a tail call whose hit is to come once the callee has returned
  bool is_go = false;
  bool is_inlined = false;  // an entry of a call that has no frame and no return
  std::string short_name;   // "ns::f<int>" for "void ns::f<int>(int)"; empty where that is the same
  bool is_single_stepped = false;  // by the kernel, at many times the cost
  // Entries: the hit that follows one of these jumps, taken, is a turn of a loop and not a call.
  std::vector<Waypoint> loop_backs;
  // Exits: other functions' jumps into the middle of this one. The exit that follows one of them
  // ends the other function's call, which was counted at the jump.
  std::vector<Waypoint> joins;
  // Exits: a call of this function starts here, so a call that joined it in the same frame is gone.
  std::optional<Waypoint> fresh_call;
};

// A marker that its note pairs with another: STEM__start or STEM__done.
struct SpanHalf {
  bool is_start = false;
  // An address that both halves share. With none, they pair by their first arguments.
  std::optional<Location> token;
  bool is_selected_whole = false;  // a description has named the stem
};

class Surroundings;

struct Site {
  SiteKind kind = SiteKind::marker;
  std::string provider;  // for a function probe, the module's short name
  std::string name;      // for a function probe, "entry", "return", the offset in hex or the line
  std::string function;  // demangled; empty where unknown; for a line, its file
  LinkAddr address{};
  std::optional<FileOffset> offset;  // always there unless the site has a problem
  std::optional<Semaphore> semaphore;
  std::vector<Argument> args;
  bool has_declared_types = false;        // our note, DWARF or a signature gave names and kinds
  bool has_signature = false;             // a description gave it one, which comes before all else
  bool has_wide_nop = false;              // a marker of ours: the patchable NOP lies at address + 1
  std::optional<LinkAddr> switched_code;  // where a switch that is no flag leads while it is on
  std::optional<std::string> problem;     // why it must never be attached
  std::vector<std::string> warnings;
  InFunction in_function;
  std::optional<SpanHalf> span;
  // Of a line or an inlined call, whose scope its address alone does not tell. It keeps the DWARF
  // open, and must not outlive the file.
  std::shared_ptr<const Surroundings> surroundings;
};

// "shop:checkout" or "libc:malloc:entry".
std::string probe_name(const Site& site);

// Lets go of what only the making of a hit program needs.
void release_source(Site& site);

// "query" for a span's half query__start.
std::string_view span_name(const Site& site);

}  // namespace sdt
