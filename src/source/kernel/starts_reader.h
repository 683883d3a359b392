// The starts that are open in the kernel's tables.
#pragma once

#include <cstdint>

#include "source/host.h"
#include "source/kernel/map_entries.h"
#include "source/kernel/program.h"

namespace sdt::kernel {

class StartsReader {
 public:
  StartsReader(const Program& program, const Planner& planner)
      : program_(program), planner_(planner) {}

  void list(const Host::StartVisitor& visit) const;
  // Gives up the matched starts of processes that have ended. It may be called at any rate.
  void sweep(Host& host);

 private:
  void visit_table(const char* name,
                   const std::function<void(Words key, Words record)>& visit) const;

  const Program& program_;
  const Planner& planner_;
  std::uint64_t swept_ = 0;  // of state::retired
  std::uint64_t next_sweep_ = 0;
};

}  // namespace sdt::kernel
