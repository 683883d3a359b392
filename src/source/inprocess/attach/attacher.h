// Getting the agent into processes without their loaders, and out again.
#pragma once

#include <functional>
#include <optional>

#include "process/command.h"
#include "query/site_table.h"
#include "source/inprocess/attach/guardian.h"
#include "source/inprocess/attach/injection.h"

namespace sdt::inprocess {

// The modules of a process and of its descendants. Throws an Error if it cannot be attached to.
std::vector<std::vector<Module>> modules_to_attach_to(Pid root);

class Attacher {
 public:
  // Gives its orders, and may throw.
  using Patching = std::function<Image(ProcessLink& link, const ProcessModules& process)>;
  // Whether anything in them is selected.
  using Selecting = std::function<bool(const std::vector<Module>& modules)>;

  Attacher(InjectionSetup setup, const SiteTable& sites, Selecting selects, Patching patch);
  // The lease must have been released.
  ~Attacher();

  // With its descendants, of which those that cannot be attached to are warned of.
  void attach_to_family(Pid root);
  void attach_at_entry(Command& command);
  // To one that has run another program. False if that has nothing to trace; throws an Error.
  bool attach_if_selected(Pid pid);
  [[nodiscard]] Pid guardian() const { return guardian_.pid(); }

 private:
  void attach(Pid pid);
  std::unique_ptr<Injection> prepare(Pid pid);

  InjectionSetup setup_;
  const SiteTable& sites_;
  Selecting selects_;
  Patching patch_;
  Guardian guardian_;
};

}  // namespace sdt::inprocess
