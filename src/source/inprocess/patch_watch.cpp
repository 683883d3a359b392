#include "source/inprocess/patch_watch.h"

#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "base/messages.h"
#include "base/text.h"
#include "source/code_units.h"

namespace sdt::inprocess {
namespace {

constexpr std::chrono::milliseconds kTimeBetweenLooks{100};
// A uprobe is set on a file, so mostly any one process that maps it will show it.
constexpr std::size_t kMostWatchedProcesses = 32;
constexpr std::size_t kPatchesPerLook = 256;
constexpr std::size_t kMostNamedPatches = 5;

}  // namespace

void PatchWatch::add(Pid pid, const CodeChange& written, std::string site) {
  auto process = processes_.find(pid);
  if (process == processes_.end()) {
    if (processes_.size() == kMostWatchedProcesses) return;
    try {
      process = processes_.emplace(pid, Process{{pid, ProcessMemory::Access::read}}).first;
    } catch (const Error&) {
      return;  // it has ended, or keeps debuggers out as well
    }
  }
  process->second.patches[written.address] = {written, std::move(site)};
}

void PatchWatch::look() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_look_ || processes_.empty()) return;
  next_look_ = now + kTimeBetweenLooks;
  const std::size_t share = kPatchesPerLook / processes_.size();
  for (auto process = processes_.begin(); process != processes_.end();) {
    look_at(process->second, share);
    process = process->second.patches.empty() ? processes_.erase(process) : std::next(process);
  }
}

PatchWatch::State PatchWatch::state_of(const CodeChange& written, CodeEditor& code) {
  const MachineCode found = code.read(written.address, written.bytes.size());
  if (found.empty()) return State::gone;
  State state = State::intact;
  for (std::size_t i = 0; i < written.expected.size(); i += kUnitSize) {
    const host_code_unit ours = unit_at(written.bytes, i);
    const host_code_unit own = unit_at(written.expected, i);
    const host_code_unit now = unit_at(found, i);
    // Borrowed bytes may change: their jump has landings for that.
    if (ours == own || now == ours) continue;
    if (!host_is_breakpoint(now) && now != own) return State::gone;
    state = State::changed;
  }
  return state;
}

void PatchWatch::look_at(Process& process, std::size_t most_patches) {
  CodeEditor code(process.memory);
  auto& patches = process.patches;
  auto each = patches.lower_bound(process.next);
  for (; each != patches.end() && most_patches > 0; --most_patches) {
    Patch& patch = each->second;
    const State state = state_of(patch.written, code);
    // A library that is opened again has the file's bytes until its agent has called.
    const bool is_damaged =
        std::exchange(patch.is_suspect, state == State::changed) && patch.is_suspect;
    if (is_damaged && named_.size() < kMostNamedPatches && named_.insert(patch.site).second) {
      warn(fmt::format(
          "{} may miss hits: another tracer or a debugger has changed its patch; to share sites, "
          "trace them with --engine kernel",
          printable(patch.site)));
    }
    each = is_damaged || state == State::gone ? patches.erase(each) : std::next(each);
  }
  process.next = each != patches.end() ? each->first : RuntimeAddr{};
}

}  // namespace sdt::inprocess
