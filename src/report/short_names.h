// "app:shop::total:entry" for "app:shop::total(Cart const&, int):entry", where nothing else has
// that.
#pragma once

#include <map>
#include <string>

#include "query/site_table.h"

namespace sdt {

class ShortNames {
 public:
  ShortNames() = default;
  explicit ShortNames(const SiteTable& sites);

  [[nodiscard]] const std::string& of(const std::string& probe) const;

 private:
  std::map<std::string, std::string> by_probe_;
};

}  // namespace sdt
