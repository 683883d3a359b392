// How large the BPF program's tables are to be, and what it is told of the question.
#pragma once

#include <cstdint>

#include "query/planner.h"
#include "query/question.h"
#include "source/kernel/bpf/shared.h"

namespace sdt::kernel {

struct Layout {
  bpf::config config{};
  std::uint32_t workspace_size = 0;
  std::uint32_t event_ring_size = 0;
  std::uint32_t row_capacity = 0;
  std::uint32_t start_capacity = 0;
  bool has_gates = true;
  bool streams = false;  // every match goes to user space
};

// Sizes for the modules planned so far, with room for later ones. What `config` says about the
// target and the tracer is left for the caller.
Layout make_layout(const Question& question, const Planner& planner, std::uint32_t cpu_count);

}  // namespace sdt::kernel
