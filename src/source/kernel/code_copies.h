// Breakpoints that a program has copied along with its code, as when it moves that to huge pages.
// The kernel knows a breakpoint only in a mapping of the file, and sends SIGTRAP for any other.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "process/mappings.h"
#include "process/memory.h"
#include "source/kernel/breakpoints.h"

namespace sdt::kernel {

struct CodeSample {
  RuntimeAddr breakpoint{};
  std::array<std::uint8_t, bpf::SAMPLE_BYTES> bytes{};  // from bpf::sample_start() on
};

std::optional<CodeSample> take_sample(const ProcessMemory& memory, RuntimeAddr breakpoint);

// The breakpoints of one file, by which a copy of its code is known.
class CodeCopies {
 public:
  explicit CodeCopies(const ArmedFile& armed);

  // The breakpoint that the sample's is a copy of.
  [[nodiscard]] std::optional<FileOffset> find_original(const CodeSample& sample) const;

  // Puts the file's bytes back in the copy whose byte 0 would lie at `origin`. Gives their number.
  std::size_t repair(const ProcessMemory& memory, const std::vector<Mapping>& mappings,
                     RuntimeAddr origin) const;

 private:
  [[nodiscard]] std::size_t likeness(const CodeSample& sample, FileOffset breakpoint) const;

  const ElfFile& file_;
  std::vector<FileOffset> breakpoints_;  // in order
};

// The origins of copies that have taken the place of the file's code in a process.
std::vector<RuntimeAddr> moved_code_origins(const ElfFile& file,
                                            const std::vector<Mapping>& mappings);

}  // namespace sdt::kernel
