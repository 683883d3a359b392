// How large the BPF program's tables are to be, and what it is told of the run.
#pragma once

#include <cstdint>

#include "query/planner.h"
#include "source/kernel/bpf/shared.h"

namespace sdt::kernel {

struct Layout {
  // The verifier has less to go through in the first two.
  enum class Work : std::uint8_t { counts, sends, any };

  bpf::config config{};
  Work work = Work::any;
  std::uint32_t workspace_size = 0;
  std::uint32_t step_capacity = 0;
  std::uint32_t event_ring_size = 0;
  std::uint32_t key_ring_size = 0;
  std::uint32_t key_count = 0;  // of the question that has most
  std::uint32_t cell_capacity = 0;
  std::uint32_t start_capacity = 0;
  std::uint32_t match_capacity = 0;
  std::uint32_t long_start_capacity = 0;
  std::uint32_t thread_capacity = 0;
  bool has_gates = true;
  bool streams = false;  // some question's matches all go to user space

  [[nodiscard]] std::uint32_t key_size() const { return 8 * (2 + key_count); }
};

// Sizes for the modules planned so far, with room for later ones. What `config` says about the
// target and the tracer is left for the caller.
Layout make_layout(const Planner& planner, std::uint32_t cpu_count);

}  // namespace sdt::kernel
