// Which modules the first field of a description means. A file has many names.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "process/modules.h"
#include "site/description.h"

namespace sdt {

class ModuleMatcher {
 public:
  // By the file's own name or path and, without wildcards, by its soname, a link beside it, or the
  // name that its process was started by.
  bool covers(const Description& description, const Module& module);

 private:
  bool has_link(const Description& description, const Module& module);

  // The names in a directory that a module field matches, by the directory and the field.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> links_;
};

}  // namespace sdt
