// The probes that are in every process that maps their file.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "source/kernel/breakpoints.h"
#include "source/kernel/safeguards.h"

namespace sdt::kernel {

class WideProbes {
 public:
  // `modules` is the caller's list of all that has probes, which grows.
  WideProbes(const Program& program, Breakpoints& breakpoints, Safeguards& safeguards,
             const std::vector<ModuleProbes*>& modules)
      : program_(program), breakpoints_(breakpoints), safeguards_(safeguards), modules_(modules) {}

  // The first call counts. The cause ends a warning that strangers pay; with none there is no such
  // warning, and a file that cannot have wide probes is an Error.
  void turn_on(std::string cause);
  [[nodiscard]] bool is_on() const { return is_on_; }
  void cover_new_modules();

  // A translator of the target's own can load any file at any moment, so there are no wide probes
  // while it runs. Gives false if it was known already.
  bool add_translator(Pid pid);
  void drop_translator(Pid pid);
  [[nodiscard]] bool is_suspended() const { return !translators_.empty(); }

 private:
  bool attach(ModuleProbes& module);

  const Program& program_;
  Breakpoints& breakpoints_;
  Safeguards& safeguards_;
  const std::vector<ModuleProbes*>& modules_;
  std::size_t covered_ = 0;  // of `modules_`
  bool is_on_ = false;
  std::string cause_;
  std::set<Pid> translators_;
  WarnOnce warn_once_;
};

}  // namespace sdt::kernel
