// What passing a C++ class depends on, apart from its layout. Private to this module.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <unordered_set>

namespace sdt {

// Whether a class may be copied byte by byte into an argument. The greater wins.
enum class Copying : std::uint8_t {
  trivial,
  doubtful,    // it depends on what DWARF leaves out, such as default arguments
  impossible,  // every copy and move constructor is deleted
  by_code,
};

// As far as the class's own methods and virtual bases tell; its members have a say too.
Copying own_copying(Dwarf_Die record);

// Compilers describe many classes in one unit only, and just declare them in the others.
class ClassDefinitions {
 public:
  // `next_unit` gives each unit of the file in turn, and then none.
  explicit ClassDefinitions(std::function<std::optional<Dwarf_Die>()> next_unit)
      : next_unit_(std::move(next_unit)) {}

  // Gives up once a million entries of the file have been searched, unless the user has asked for
  // the class's members.
  std::optional<Dwarf_Die> find(Dwarf_Die declaration, bool is_asked_for = false);

 private:
  using NameHash = std::size_t;  // of a name with its scopes

  void add_unit(Dwarf_Die unit);
  void add_scope(Dwarf_Die scope, NameHash name, int depth);

  std::function<std::optional<Dwarf_Die>()> next_unit_;
  std::unordered_set<const void*> units_;
  std::unordered_map<const void*, NameHash> declarations_;
  std::unordered_map<NameHash, Dwarf_Die> definitions_;
  std::int64_t entries_left_ = 1'000'000;  // no unit is begun after that
};

}  // namespace sdt
