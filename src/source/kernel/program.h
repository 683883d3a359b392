// The BPF program, loaded for one run, and its maps.
#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <span>

#include "source/kernel/bpf/shared.h"
#include "source/kernel/features.h"
#include "source/kernel/layout.h"
#include "source/kernel/links.h"
#include "source/kernel/shared_memory.h"

struct bpf_object;

namespace sdt::kernel {

constexpr std::uint32_t kNoticeRingSize = 256 * 1024;

// From here on libbpf prints only with SDT_BPF_DEBUG in the environment.
void quieten_libbpf();

class Program {
 public:
  Program(const Layout& layout, const Features& features, std::span<const hit_test> tests,
          std::future<bpf::kernel_offsets>& offsets);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Features& features() const { return features_; }
  [[nodiscard]] bpf::state& state() const { return *state_.get(); }
  // Descriptors, by the names in src/source/kernel/bpf.
  [[nodiscard]] int map(const char* name) const;
  [[nodiscard]] int entry_point(const char* name) const;
  [[nodiscard]] int hit_entry_point() const;

  // Starts to follow forks, execs, exits and traps.
  [[nodiscard]] Links attach_tracepoints() const;
  // Returns once the hits that are being worked on now are done, or asleep in a page fault.
  void wait_for_running_hits() const;

 private:
  struct ObjectCloser {
    void operator()(bpf_object* object) const;
  };

  void size_maps(std::uint32_t test_count);
  void choose_entry_points();

  Layout layout_;
  Features features_;
  std::unique_ptr<bpf_object, ObjectCloser> object_;
  SharedMemory<bpf::state> state_;
};

}  // namespace sdt::kernel
