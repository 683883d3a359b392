#include "source/kernel/manual_semaphores.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>

#include "base/blocked_signals.h"
#include "process/family.h"
#include "process/semaphores.h"
#include "source/kernel/file_mappings.h"

namespace sdt::kernel {
namespace {

constexpr int kMaxSweeps = 16;

// Two runs of sdt-trace share one bit of a semaphore. Each holds a read lock on the byte of the
// file that has the semaphore's address as its offset, and the last to leave lowers the bit.
short lock_request(int fd, int command, short type, LinkAddr semaphore) {
  struct flock lock {
    .l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(raw(semaphore)), .l_len = 1
  };
  return ::fcntl(fd, command, &lock) == 0 ? lock.l_type : short{F_UNLCK};
}

bool leave_as_last(int fd, LinkAddr semaphore) {
  lock_request(fd, F_OFD_SETLK, F_UNLCK, semaphore);
  return lock_request(fd, F_OFD_GETLK, F_WRLCK, semaphore) == F_UNLCK;
}

// Each process that has `file` loaded, with the module as it is there.
std::vector<std::pair<Pid, Module>> users_of(const ElfFile& file) {
  const FileId id = file.id();
  std::vector<std::pair<Pid, Module>> users;
  for (const Pid pid : all_processes()) {
    try {
      if (mappings_of_file(read_mappings(pid), file).empty()) continue;
      for (Module& module : read_modules(pid).modules) {
        if (module.file->id() == id && module.bias) users.emplace_back(pid, std::move(module));
      }
    } catch (const Error&) {
      continue;  // it has ended, or is not ours to see
    }
  }
  return users;
}

// Whether any was found raised.
bool lower_everywhere(const ElfFile& file, const std::set<LinkAddr>& semaphores) {
  bool found = false;
  for (const auto& [pid, module] : users_of(file)) {
    try {
      const ProcessMemory memory(pid, ProcessMemory::Access::read_write);
      for (const LinkAddr semaphore : semaphores) {
        const RuntimeAddr address = semaphore + module.bias.value_or(LoadBias{});
        const auto bit = static_cast<std::uint16_t>(SemaphoreBit::trace);
        if ((read_semaphore(memory, address) & bit) == 0) continue;
        set_semaphore_bit(memory, address, SemaphoreBit::trace, false);
        found = true;
      }
    } catch (const Error&) {
      continue;  // it has ended
    }
  }
  return found;
}

// A copy of a link would keep its probes attached, and one of a pipe its reader waiting.
void close_all_but(std::vector<int> kept) {
  std::sort(kept.begin(), kept.end());
  unsigned next = 0;
  for (const unsigned fd : kept) {
    if (fd > next) ::close_range(next, fd - 1, 0);
    next = fd + 1;
  }
  ::close_range(next, ~0U, 0);
}

// Its own name and session keep it out of what is aimed at sdt-trace or its process group.
[[noreturn]] void run_guardian(int lifeline, int locks, const ElfFile& file,
                               std::set<LinkAddr> semaphores) {
  ::setsid();
  ::prctl(PR_SET_NAME, "sdt-guardian");
  close_all_but({lifeline, locks, file.fd()});
  char byte = 0;
  ::send(lifeline, &byte, 1, MSG_NOSIGNAL);
  TEMP_FAILURE_RETRY(::read(lifeline, &byte, 1));
  try {
    std::erase_if(semaphores, [&](LinkAddr semaphore) { return !leave_as_last(locks, semaphore); });
    // A process may fork between our listing it and our writing to it.
    for (int sweep = 0; sweep < kMaxSweeps && lower_everywhere(file, semaphores);) ++sweep;
  } catch (const std::exception&) {
    ::_exit(1);
  }
  ::_exit(0);
}

}  // namespace

void ManualSemaphores::guard(const ElfFile& file, const std::set<LinkAddr>& semaphores) {
  const UniqueFd locks(::open(fd_path(file.fd()).c_str(), O_RDONLY | O_CLOEXEC));
  int ends[2];
  if (!locks || ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw system_error(file.path(), "start a guardian for its semaphores", errno);
  }
  Guardian guardian{.lifeline = UniqueFd(ends[0])};
  UniqueFd far_end(ends[1]);
  for (const LinkAddr semaphore : semaphores) {
    lock_request(locks.get(), F_OFD_SETLK, F_RDLCK, semaphore);
  }
  const BlockedSignals blocked;
  guardian.pid = ::fork();
  if (guardian.pid == 0) run_guardian(far_end.get(), locks.get(), file, semaphores);
  if (guardian.pid < 0)
    throw system_error(file.path(), "start a guardian for its semaphores", errno);
  far_end.reset();
  char is_ready = 0;
  TEMP_FAILURE_RETRY(::read(guardian.lifeline.get(), &is_ready, 1));
  guardians_.push_back(std::move(guardian));
}

void ManualSemaphores::raise_in(Pid pid, const Module& loaded,
                                const std::set<LinkAddr>& semaphores) {
  if (semaphores.empty() || !loaded.bias) return;
  std::set<LinkAddr>& guarded = guarded_[loaded.file->id()];
  std::set<LinkAddr> unguarded = semaphores;
  std::erase_if(unguarded, [&](LinkAddr semaphore) { return guarded.contains(semaphore); });
  if (!unguarded.empty()) guard(*loaded.file, unguarded);
  guarded.merge(unguarded);

  const ProcessMemory memory(pid, ProcessMemory::Access::read_write);
  for (const LinkAddr semaphore : semaphores) {
    set_semaphore_bit(memory, semaphore + *loaded.bias, SemaphoreBit::trace, true);
  }
}

void ManualSemaphores::lower_all() {
  for (Guardian& guardian : guardians_) guardian.lifeline.reset();
  for (const Guardian& guardian : guardians_)
    TEMP_FAILURE_RETRY(::waitpid(guardian.pid, nullptr, 0));
  guardians_.clear();
  guarded_.clear();
}

}  // namespace sdt::kernel
