#include "source/kernel/code_copies.h"

#include <elf.h>

#include <algorithm>
#include <set>

#include "base/pages.h"
#include "source/code_units.h"
#include "source/kernel/file_mappings.h"

namespace sdt::kernel {
namespace {

// Linkers pad with int3, so a sample can agree with the file and still say little.
constexpr std::size_t kTellingBytes = 8;

// Whether the range has code that is not in `own`, the mappings of its file.
bool has_foreign_code(const std::vector<Mapping>& mappings, const std::vector<Mapping>& own,
                      RuntimeAddr start, RuntimeAddr end) {
  return std::any_of(mappings.begin(), mappings.end(), [&](const Mapping& mapping) {
    const bool is_own = !own.empty() && mapping.file == own.front().file;
    return mapping.executable && !is_own && mapping.start < end && start < mapping.end;
  });
}

}  // namespace

std::optional<CodeSample> take_sample(const ProcessMemory& memory, RuntimeAddr breakpoint) {
  CodeSample sample{.breakpoint = breakpoint};
  if (!memory.try_read(RuntimeAddr{bpf::sample_start(raw(breakpoint))}, sample.bytes)) return {};
  return sample;
}

CodeCopies::CodeCopies(const ArmedFile& armed) : file_(*armed.file) {
  if (armed.is_overwritten) return;
  const auto add = [&](const std::vector<Probe>& probes) {
    for (const Probe& probe : probes) {
      if (!file_.bytes(probe.offset, 1).empty()) breakpoints_.push_back(probe.offset);
    }
  };
  if (armed.sites != nullptr) add(armed.sites->probes);
  for (const auto& [kind, gates] : armed.gates) add(gates);
  std::sort(breakpoints_.begin(), breakpoints_.end());
}

// 0 unless the sample is the file's code there, with or without each of our breakpoints; else the
// number of its bytes that are no breakpoint.
std::size_t CodeCopies::likeness(const CodeSample& sample, FileOffset breakpoint) const {
  const std::uint64_t lead = raw(sample.breakpoint) - bpf::sample_start(raw(sample.breakpoint));
  const FileOffset start = breakpoint + -lead;
  const Bytes code = file_.bytes(start, sample.bytes.size());
  if (code.size() < lead + kUnitSize || unit_at(code, lead) == kBreakpoint) return 0;
  std::size_t telling = 0;
  for (std::size_t i = 0; i + kUnitSize <= code.size(); i += kUnitSize) {
    const bool is_breakpoint = unit_at(sample.bytes, i) == kBreakpoint;
    if (unit_at(sample.bytes, i) != unit_at(code, i) &&
        !(is_breakpoint &&
          std::binary_search(breakpoints_.begin(), breakpoints_.end(), start + i))) {
      return 0;
    }
    telling += is_breakpoint ? 0 : kUnitSize;
  }
  return std::max<std::size_t>(telling, 1);
}

// A copy of whole pages keeps each byte's place in its page. Any other must leave no doubt about
// the byte that the breakpoint hides.
std::optional<FileOffset> CodeCopies::find_original(const CodeSample& sample) const {
  std::optional<FileOffset> found;
  std::set<host_code_unit> hidden_bytes;
  for (const FileOffset breakpoint : breakpoints_) {
    const std::size_t telling = likeness(sample, breakpoint);
    const bool keeps_place = (raw(sample.breakpoint) - raw(breakpoint)) % bpf::PAGE_BYTES == 0;
    if (telling > 0 && keeps_place) return breakpoint;
    if (telling < kTellingBytes) continue;
    found = breakpoint;
    hidden_bytes.insert(unit_at(file_.bytes(breakpoint, kUnitSize), 0));
  }
  return hidden_bytes.size() == 1 ? found : std::nullopt;
}

std::size_t CodeCopies::repair(const ProcessMemory& memory, const std::vector<Mapping>& mappings,
                               RuntimeAddr origin) const {
  const std::vector<Mapping> own = mappings_of_file(mappings, file_);
  std::size_t repaired = 0;
  for (const FileOffset breakpoint : breakpoints_) {
    const RuntimeAddr address = origin + raw(breakpoint);
    if (!has_foreign_code(mappings, own, address, address + 1)) continue;
    const auto sample = take_sample(memory, address);
    if (!sample ||
        unit_at(sample->bytes, raw(address) - bpf::sample_start(raw(address))) != kBreakpoint)
      continue;
    if (likeness(*sample, breakpoint) > 0 &&
        memory.try_write(address, file_.bytes(breakpoint, kUnitSize))) {
      ++repaired;
    }
  }
  return repaired;
}

// Each mapping that is left, if only of its data, says where the file was loaded.
std::vector<RuntimeAddr> moved_code_origins(const ElfFile& file,
                                            const std::vector<Mapping>& mappings) {
  const std::vector<Mapping> own = mappings_of_file(mappings, file);
  std::set<LoadBias> biases;
  for (const Mapping& mapping : own) {
    for (const Segment& segment : file.segments()) {
      const std::uint64_t into_page = segment.offset - mapping.offset;
      if (segment.type != PT_LOAD || into_page >= page_size()) continue;
      biases.insert(LoadBias{raw(mapping.start + into_page) - raw(segment.start)});
    }
  }
  std::vector<RuntimeAddr> origins;
  for (const LoadBias bias : biases) {
    for (const Segment& code : file.segments()) {
      if (code.type != PT_LOAD || (code.flags & PF_X) == 0) continue;
      const RuntimeAddr start = code.start + bias;
      if (has_foreign_code(mappings, own, start, start + code.file_size)) {
        origins.push_back(start + -raw(code.offset));
      }
    }
  }
  return origins;
}

}  // namespace sdt::kernel
