// Modules + probe descriptions -> sites.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "catalog/analysis.h"
#include "catalog/function_probes.h"
#include "catalog/module_names.h"
#include "catalog/source_sites.h"
#include "elf/markers.h"
#include "process/modules.h"
#include "site/description.h"
#include "site/site.h"

namespace sdt {

struct ModuleSites {
  Module module;
  std::vector<Site> sites;
};

// Takes modules one at a time, so that it also serves libraries that are opened later, and
// remembers which descriptions have matched.
class Selector {
 public:
  enum class Switches : bool { pass_over, include };

  // With no descriptions it takes every marker of each module that it is given.
  explicit Selector(std::vector<Description> descriptions, Switches switches = Switches::pass_over,
                    Returns returns = Returns::at_tail_calls);

  // Gives `sink` each selected site once, with its signature applied: markers, then switches, then
  // function probes and lines. Sites with a problem are among them.
  NoteFacts for_each(const Module& module, const std::function<void(Site&&)>& sink);
  // By default, function probes are placed for the running kernel.
  void place_for(KernelAbilities kernel) { kernel_ = kernel; }
  // The same as a list. The file's warnings go to standard error.
  std::vector<Site> select(const Module& module);

  // Throws an Error, with near names, for a description that has matched nothing in `target`.
  void require_matches(const std::string& target) const;

  [[nodiscard]] const std::vector<Description>& descriptions() const { return descriptions_; }

 private:
  void select_named(const Module& module, std::vector<Site> sites,
                    const std::function<void(Site&&)>& sink);
  void select_functions(const Module& module, const std::function<void(Site&&)>& sink);
  void select_lines(const Module& module, Analysis& analysis,
                    const std::function<void(Site&&)>& sink);
  void notice_switches(const Module& module);
  [[nodiscard]] Diagnosis marker_failure(std::size_t index, const std::string& target) const;

  std::vector<Description> descriptions_;
  Switches switches_;
  Returns returns_;
  KernelAbilities kernel_ = KernelAbilities::running();
  std::vector<bool> has_matched_;                  // of each description
  std::set<std::string> names_seen_;               // to offer when one has not
  std::vector<FunctionSearch> function_searches_;  // of each description
  std::vector<LineSearch> line_searches_;          // the same
  std::vector<std::string> switches_matched_;      // of each description: one that was passed over
  ModuleMatcher modules_;
  std::optional<Pid> pid_;  // the first process whose modules it was given
};

// What `-p PID` means to a tool that attaches: all modules with descriptions, and the executable
// without. A file that is loaded twice comes twice. Throws if a description matches nothing.
std::vector<ModuleSites> select_in_process(Pid pid, Selector& selector);

std::vector<Description> parse_descriptions(const std::vector<std::string>& texts,
                                            bool with_inlined = false);

}  // namespace sdt
