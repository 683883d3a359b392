// Watching markers fire, through gdb and through the kernel.
#pragma once

#include <optional>
#include <string>

#include "provider/compile.h"
#include "support/tracefs.h"

namespace sdt::test {

// Each hit as gdb reads it, such as `add 1001 "tea"`.
// With `qemu`, the program runs in that emulator.
Lines hits_under_gdb(const Scratch& scratch, const std::string& program,
                     const std::string& qemu = "");

// Events that sdt-attach defines for some markers of `file`, recorded for as long as this lives.
// Needs root.
class KernelEvents {
 public:
  KernelEvents(const std::string& file, const Lines& markers);
  KernelEvents(const KernelEvents&) = delete;
  KernelEvents& operator=(const KernelEvents&) = delete;
  ~KernelEvents();

  void set_enabled(bool is_enabled) const { instance_->set_enabled(group_, is_enabled); }
  // Those since the last call, such as `add user=1001 item="tea"`.
  [[nodiscard]] Lines take() const { return instance_->take(); }

 private:
  std::string group_;
  std::optional<TraceInstance> instance_;
  Command attach_;
};

}  // namespace sdt::test
