// Probe descriptions: what `-e` takes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "site/signature.h"
#include "site/site.h"

namespace sdt {

struct SourcePosition {
  std::string file;
  int line = 0;
};

struct Description {
  std::string text;  // as the user wrote it
  bool is_marker = true;
  // Patterns; an empty one matches everything.
  std::string module;    // a file's name or, with a slash, its path
  std::string provider;  // markers only
  std::string function;  // function probes only
  std::string name;      // markers only
  // Which probes of a function. An offset is one instruction.
  bool entry = false;
  bool returns = false;
  bool all_instructions = false;
  std::optional<std::uint64_t> offset;
  std::optional<Signature> signature;
  // What it means if no marker or function has this very name.
  std::optional<SourcePosition> position;
  bool takes_copies = false;   // such as `f.isra.0` for `f`
  bool takes_inlined = false;  // calls, with an entry
  bool needs_dwarf = false;    // so it is worth a download
  bool is_optional = false;    // nobody wrote it, and it may match nothing
};

// Throws a UsageError that points at the fault.
Description parse_description(std::string_view text);

// An exact name beats an alias, such as `gc-start` for `gc__start`, and both beat a span's name.
enum class NameMatch : std::uint8_t { none, span, alias, exact };
NameMatch match_marker(const Description& description, std::string_view provider,
                       std::string_view name);

// The same for a site, which may be half of a span.
NameMatch match_marker(const Description& description, const Site& site);

// Whether the description's module covers the file at `path`.
bool matches_module(const Description& description, std::string_view path, bool is_executable);

// "libc" for /usr/lib/libc.so.6.
std::string_view module_name(std::string_view path);

}  // namespace sdt
