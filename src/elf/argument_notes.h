// Our own notes, which give a marker's arguments their kinds and names. docs/markers.md has the
// format.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "arch/machine.h"
#include "elf/notes.h"
#include "site/site.h"

namespace sdt {

inline constexpr std::string_view kArgumentNotesSection = ".note.sdt.args";

// Refers to the notes' bytes, which must outlive it.
class ArgumentNotes {
 public:
  ArgumentNotes(const Notes& notes, Machine machine);

  // Types and names the arguments of `site`, if a note describes it. `recorded` is its address as
  // the stapsdt note has it: prelinking leaves both notes alone. An argument that was not a plain
  // name is left with an empty one.
  void apply(LinkAddr recorded, Site& site) const;

  // Why some notes were passed over.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Declared {
    std::uint32_t code = 0;
    std::string_view name;  // may end in "@INDEX", the argument that holds this string's length
  };
  struct Declaration {
    std::vector<Declared> args;
    bool is_ambiguous = false;  // sites that were folded into one disagree on a kind
  };
  // The serial number and labels that a site's notes share, and an argument's index.
  using Names = std::map<std::pair<std::string_view, std::size_t>, std::string_view>;

  bool read_name(Bytes description, Names& names) const;
  bool read_kinds(Bytes description, const Names& names);
  [[nodiscard]] bool fits(const Declaration& declaration, const Site& site) const;
  static void fold(Declaration& kept, const Declaration& other);

  Machine machine_;
  // By address, provider and name: identical code folding puts several markers at one address.
  std::map<std::tuple<LinkAddr, std::string_view, std::string_view>, Declaration> declarations_;
  std::vector<std::string> warnings_;
};

}  // namespace sdt
