// Our own notes, which give a marker's arguments their kinds and names, and say which markers make
// a span. docs/internals/marker-notes.md has the formats.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "arch/machine.h"
#include "elf/declaration.h"
#include "elf/notes.h"

namespace sdt {

inline constexpr std::string_view kArgumentNotesSection = ".note.sdt.args";

// Refers to the notes' bytes, which must outlive it.
class ArgumentNotes {
 public:
  ArgumentNotes(const Notes& notes, Machine machine);

  // What describes the next stapsdt note of the file, or null. `recorded` is the address as that
  // note has it: prelinking leaves both notes alone.
  const Declaration* next_for(LinkAddr recorded, std::string_view provider, std::string_view name);

  // Why some notes were passed over.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  // The serial number and labels that a site's notes share, and an argument's index.
  using Names = std::map<std::pair<std::string_view, std::size_t>, std::string_view>;
  // By their key; none where two files have made the same key for different texts.
  using Texts = std::map<std::uint64_t, std::optional<std::string_view>>;

  struct Placed {
    std::pair<LinkAddr, std::size_t> place;  // the address, and the size of the labels
    Declaration declaration;
    bool is_taken = false;
  };

  bool read_name(Bytes description, Names& names) const;
  bool read_kinds(Bytes description, const Names& names);
  bool read_site(Bytes description, const Note* previous, const Texts& texts);

  Machine machine_;
  // Version 1, by address, provider and name: identical code folding puts several markers at one
  // address.
  std::map<std::tuple<LinkAddr, std::string_view, std::string_view>, Declaration> by_labels_;
  std::vector<Placed> by_place_;  // version 2; those of one place are in the order of their notes
  std::vector<std::string> warnings_;
};

}  // namespace sdt
