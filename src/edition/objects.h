// The object files of each edition. An object that `build` made with -c is an ordinary object of
// the base edition, and carries the others in a section that linkers drop.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edition/store.h"
#include "edition/toolchain.h"

namespace sdt {

// For a command with -c: returns the object that carries all editions.
std::string compile_object(const EditionToolchain& toolchain, const std::string& output,
                           BuildRunner& runner);

// Whether the bytes of an object or a static library are worth a closer look.
bool may_carry_editions(std::string_view bytes);

// An input of the linker, which may carry editions. The bytes must outlive it.
class CarryingObject {
 public:
  CarryingObject(std::string_view bytes, std::string origin);

  // The base comes first. None for an ordinary object.
  [[nodiscard]] Words editions() const { return store_.names(); }
  // An ordinary object is the same in every edition. Another throws if it lacks this one.
  [[nodiscard]] std::string unpack(const std::string& edition) const;

 private:
  std::string_view bytes_;
  std::string origin_;
  std::optional<std::size_t> section_;
  EditionStore store_;
};

struct EditionObject {
  std::string origin;  // for messages
  std::string bytes;
  std::size_t unit = 0;  // the same for its counterparts in the other editions
};
using ObjectLists = std::vector<std::vector<EditionObject>>;  // by edition, in link order

struct GatheredObjects {
  ObjectLists lists;
  bool have_editions = false;
};

// For a command that links: its sources compiled and its objects unpacked.
GatheredObjects gather_objects(const EditionToolchain& toolchain, const std::string& output,
                               BuildRunner& runner);

// For -flto: turns each edition's objects into one of machine code.
void optimise_together(ObjectLists& lists, const EditionToolchain& toolchain, BuildRunner& runner);

// The word "@FILE", which stands for any number of the runner's paths on a command line.
std::string response_file(const Words& paths, BuildRunner& runner);

}  // namespace sdt
