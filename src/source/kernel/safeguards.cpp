#include "source/kernel/safeguards.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "process/family.h"
#include "source/kernel/code_copies.h"
#include "source/kernel/file_mappings.h"
#include "source/kernel/translators.h"

namespace sdt::kernel {
namespace {

// Programs load files and move code early, so the pause between looks grows with their age.
constexpr std::chrono::milliseconds kShortestPause(1);
constexpr std::chrono::milliseconds kLongestPause(250);
constexpr int kAgeInPauses = 8;
constexpr std::chrono::seconds kEndOfYouth(10);
constexpr std::size_t kMaxYoungPrograms = 64;

std::optional<std::string> danger_to(Pid pid, const std::vector<Mapping>& mappings,
                                     const ElfFile& file) {
  if (mappings_of_file(mappings, file).empty()) return {};
  const auto translator = translator_running(pid);
  if (!translator || file_id_at(proc_path(pid, "exe")) == file.id()) return {};
  return fmt::format("process {} runs it under {}, which would die of a breakpoint", raw(pid),
                     *translator);
}

}  // namespace

void Safeguards::watch_strangers() {
  store_shared(program_.state().hears_all, 1);
  const auto now = Clock::now();
  for (const Pid pid : all_processes()) {
    if (translator_running(pid)) suspects_[pid] = {now, now, true};
  }
}

std::optional<std::string> Safeguards::danger_of_wide(const ElfFile& file) const {
  for (const auto& [pid, suspect] : suspects_) {
    if (!suspect.is_translator) continue;
    if (auto danger = danger_to(pid, try_read_mappings(pid), file)) return danger;
  }
  return {};
}

void Safeguards::on_exec(Pid pid) {
  const bool is_translator = translator_running(pid).has_value();
  const auto program = file_id_at(proc_path(pid, "exe"));
  const bool is_probed = program && breakpoints_.files().contains(*program);
  if (!is_translator && (!is_probed || suspects_.size() >= kMaxYoungPrograms)) return;
  const auto now = Clock::now();
  suspects_[pid] = {now, now + kShortestPause, is_translator};
}

std::chrono::milliseconds Safeguards::time_to_next_look() const {
  if (suspects_.empty()) return std::chrono::milliseconds::max();
  auto next = Clock::time_point::max();
  for (const auto& [pid, suspect] : suspects_) next = std::min(next, suspect.next_look);
  return std::chrono::ceil<std::chrono::milliseconds>(next - Clock::now());
}

void Safeguards::look() {
  if (suspects_.empty()) return;
  const auto now = Clock::now();
  for (auto entry = suspects_.begin(); entry != suspects_.end();) {
    Suspect& suspect = entry->second;
    bool stays = true;
    if (now >= suspect.next_look) {
      const auto age = now - suspect.since;
      suspect.next_look =
          now + std::clamp<Clock::duration>(age / kAgeInPauses, kShortestPause, kLongestPause);
      stays = look_at(entry->first, suspect) && (suspect.is_translator || age < kEndOfYouth);
    }
    entry = stays ? std::next(entry) : suspects_.erase(entry);
  }
}

// False once it is beyond suspicion.
bool Safeguards::look_at(Pid pid, const Suspect& suspect) {
  const std::vector<Mapping> mappings = try_read_mappings(pid);
  if (mappings.empty()) return false;
  if (!suspect.is_translator) {
    repair_moved_code_in(pid, mappings);
    return true;
  }
  for (const auto& [id, armed] : breakpoints_.files()) {
    const auto danger = armed.is_wide() ? danger_to(pid, mappings, *armed.file) : std::nullopt;
    if (!danger) continue;
    breakpoints_.ban(id, ArmedFile::Ban::wide);
    warn(
        fmt::format("{}: {}; its probes for all processes are removed, so events are missing from "
                    "here on",
                    armed.file->path(), *danger));
  }
  return translator_running(pid).has_value();
}

bool Safeguards::repair_trap(Pid pid, RuntimeAddr breakpoint) {
  try {
    const ProcessMemory memory(pid, ProcessMemory::Access::read_write);
    const auto sample = take_sample(memory, breakpoint);
    if (!sample) return false;
    for (const auto& [id, armed] : breakpoints_.files()) {
      const CodeCopies copies(armed);
      const auto original = copies.find_original(*sample);
      if (!original) continue;
      // Another thread may have run into it too, and have had it repaired already.
      if (copies.repair(memory, read_mappings(pid), breakpoint + -raw(*original)) > 0) {
        report_copy(pid, *armed.file);
      }
      std::uint8_t byte = 0;
      memory.read(breakpoint, {&byte, 1});
      return byte == armed.file->bytes(*original, 1)[0];
    }
  } catch (const Error&) {
    // The signal goes through, and on_trap() says why.
  }
  return false;
}

void Safeguards::repair_moved_code(const std::vector<Pid>& members) {
  const bool reaches_strangers = load_shared(program_.state().hears_all) != 0;
  for (const Pid pid : reaches_strangers ? all_processes() : members) {
    repair_moved_code_in(pid, try_read_mappings(pid));
  }
}

void Safeguards::repair_moved_code_in(Pid pid, const std::vector<Mapping>& mappings) {
  for (const auto& [id, armed] : breakpoints_.files()) {
    for (const RuntimeAddr origin : moved_code_origins(*armed.file, mappings)) {
      try {
        const ProcessMemory memory(pid, ProcessMemory::Access::read_write);
        if (CodeCopies(armed).repair(memory, mappings, origin) > 0) report_copy(pid, *armed.file);
      } catch (const Error& error) {
        if (try_read_mappings(pid).empty()) return;
        warn_once_(fmt::format(
            "{}: a process has moved its code, and may die of breakpoints that it has copied: {}",
            armed.file->path(), error.what()));
      }
    }
  }
}

void Safeguards::report_copy(Pid pid, const ElfFile& file) {
  if (!copied_files_.insert(file.id()).second) return;
  warn(fmt::format(
      "process {} has moved or copied code of {} to other memory, as is done for huge pages: our "
      "breakpoints are taken out of such copies, where uprobes cannot work, so their events are "
      "missing; turn the move off, or use --engine inprocess with a command",
      raw(pid), file.path()));
}

void Safeguards::on_trap(const bpf::trap& trap) {
  const std::string name(trap.name, ::strnlen(trap.name, sizeof trap.name));
  const std::string victim = fmt::format("process {} ({})", trap.notice.pid, name);
  if (trap.notice.kind == bpf::NOTICE_TRAPPED) {
    on_stray_breakpoint(trap, victim);
  } else {
    on_giving_up(victim, name);
  }
}

void Safeguards::on_stray_breakpoint(const bpf::trap& trap, const std::string& victim) {
  CodeSample sample{.breakpoint = RuntimeAddr{trap.address}};
  std::memcpy(sample.bytes.data(), trap.code, sizeof trap.code);
  for (const auto& [id, armed] : breakpoints_.files()) {
    if ((trap.is_member == 0 && !armed.was_wide) || !CodeCopies(armed).find_original(sample))
      continue;
    breakpoints_.ban(id, ArmedFile::Ban::all);
    warn_once_(fmt::format(
        "{} got SIGTRAP from our breakpoint, which it had copied when it moved code of {} to other "
        "memory, as is done for huge pages; the file's probes are removed, and it is not traced "
        "from here on; turn the move off, or start the program with sdt-trace --engine inprocess "
        "-- CMD",
        victim, armed.file->path()));
    return;
  }
}

// That is how a translator ends when its program meets a breakpoint. Which file's, nothing says.
void Safeguards::on_giving_up(const std::string& victim, const std::string& name) {
  const auto translator = translator_named(name);
  if (!translator) {
    warn_once_(
        victim +
        " ended itself with SIGTRAP; if it runs under a program that reads its code, as "
        "valgrind does, our breakpoints are the cause: do not trace it with the kernel engine");
    return;
  }
  for (const auto& [id, armed] : breakpoints_.files()) {
    if (armed.is_wide()) breakpoints_.ban(id, ArmedFile::Ban::wide);
  }
  warn_once_(
      fmt::format("{} died of SIGTRAP, as {} took a uprobe's breakpoint for the program's own; "
                  "any probes for all processes are removed, so events may be missing from here on",
                  victim, *translator));
}

}  // namespace sdt::kernel
