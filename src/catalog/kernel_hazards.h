// Why a uprobe must not, or cannot, be put on a site that other means may still reach. The kernel
// engine and sdt-attach both ask. What no means can reach is the site's own `problem`.
#pragma once

#include <optional>
#include <string>

#include "code/restartable.h"
#include "process/modules.h"
#include "site/site.h"

namespace sdt {

class KernelHazards {
 public:
  // `module` must outlive it.
  explicit KernelHazards(const Module& module) : module_(module), restartable_(*module.file) {}

  [[nodiscard]] std::optional<std::string> problem(const Site& site) const;

 private:
  const Module& module_;
  RestartableSections restartable_;
};

}  // namespace sdt
