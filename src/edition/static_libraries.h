// The static libraries of a link whose objects carry editions.
//
// Each edition links its own copy of such a library. A trial link shows which members the user's
// linker takes from it; those then join the edition's objects, so that their functions get slots.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "edition/objects.h"

namespace sdt {

class StaticLibraries {
 public:
  // Finds those that the command names by path, or by -l in a directory of -L, and copies them.
  StaticLibraries(const EditionToolchain& toolchain, BuildRunner& runner);

  // Moves the members that each edition needs from its copies to the end of its objects.
  void take_members(ObjectLists& objects);
  // Whether a trial link took a member that has editions.
  [[nodiscard]] bool are_used() const { return are_used_; }

  // The user's command without its output, with `objects` in place of the sources and objects, and
  // with the edition's copies in place of the libraries.
  [[nodiscard]] Words link_command(std::size_t edition, Words objects) const;

  [[nodiscard]] Words paths() const;
  [[nodiscard]] const Words& warnings() const { return warnings_; }

 private:
  struct Member {
    std::string origin;  // "libcart.a(total.o)"
    Words files;         // by edition; empty once it is taken
    bool has_editions = false;
    bool must_stay = false;
  };
  struct Library {
    std::string path;
    std::vector<std::size_t> members;
    Words directories;  // by edition; each holds a copy under the library's own name
  };

  void find_libraries();
  bool add_library(const std::string& path);
  void add_member(Library& library, std::string_view name, const std::string& bytes);
  void write_copies();
  [[nodiscard]] std::string copy_of(const Library& library, std::size_t edition) const;
  [[nodiscard]] const Library* library_at(std::string_view path) const;
  [[nodiscard]] Words redirected(const CompileCommand::Item& item, std::size_t edition) const;

  const EditionToolchain& toolchain_;
  BuildRunner& runner_;
  std::vector<Library> libraries_;
  std::vector<Member> members_;
  std::map<std::string, std::size_t, std::less<>> member_by_file_name_;
  std::multimap<std::string, std::string> paths_by_directory_;  // of those that -l finds
  std::optional<std::size_t> first_item_;                       // that names one
  Words archiver_;
  bool are_used_ = false;
  Words warnings_;
};

}  // namespace sdt
