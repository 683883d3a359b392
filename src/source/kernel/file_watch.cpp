#include "source/kernel/file_watch.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cerrno>
#include <set>

#include "base/error.h"

namespace sdt::kernel {
namespace {

// One that is still pending when we stop blocking it does nothing.
constexpr int kChangeSignal = SIGURG;
constexpr std::chrono::milliseconds kCopyUpLook(250);

bool signal_this_thread(int fd) {
  const f_owner_ex owner{.type = F_OWNER_TID, .pid = ::gettid()};
  return ::fcntl(fd, F_SETOWN_EX, &owner) == 0 && ::fcntl(fd, F_SETSIG, kChangeSignal) == 0;
}

// The one thing that overlayfs does not carry over to the copy.
std::optional<std::chrono::nanoseconds> birth_time(int fd) {
  struct statx status {};
  if (::statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0) return {};
  return std::chrono::seconds(status.stx_btime.tv_sec) +
         std::chrono::nanoseconds(status.stx_btime.tv_nsec);
}

}  // namespace

bool is_on_overlayfs(int fd) {
  struct statfs status {};
  return ::fstatfs(fd, &status) == 0 && status.f_type == OVERLAYFS_SUPER_MAGIC;
}

FileWatch::FileWatch() {
  sigset_t change;
  sigemptyset(&change);
  sigaddset(&change, kChangeSignal);
  signals_ = UniqueFd(::signalfd(-1, &change, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw system_error("", "make a signalfd", errno);
  pthread_sigmask(SIG_BLOCK, &change, &former_mask_);
}

FileWatch::~FileWatch() { pthread_sigmask(SIG_SETMASK, &former_mask_, nullptr); }

bool FileWatch::add(int fd) {
  const std::string path = fd_path(fd);
  Watched watched{.fd = UniqueFd(::open(path.c_str(), O_RDONLY | O_CLOEXEC))};
  if (!watched.fd) return false;
  if (is_on_overlayfs(fd)) watched.birth = birth_time(fd);
  // A lease is for the file's owner or CAP_LEASE, while nobody has the file open for writing.
  if (!signal_this_thread(watched.fd.get()) ||
      ::fcntl(watched.fd.get(), F_SETLEASE, F_RDLCK) != 0) {
    if (!inotify_) {
      inotify_ = UniqueFd(::inotify_init1(IN_CLOEXEC));
      if (!inotify_) return false;
      ::fcntl(inotify_.get(), F_SETFL, O_ASYNC | O_NONBLOCK);
      signal_this_thread(inotify_.get());
    }
    watched.inotify_watch =
        ::inotify_add_watch(inotify_.get(), path.c_str(), IN_MODIFY | IN_ONESHOT);
    if (watched.inotify_watch < 0) return false;
  }
  files_[file_id(fd)] = std::move(watched);
  return true;
}

void FileWatch::forget(FileId file) {
  const auto watched = files_.extract(file);
  if (watched && watched.mapped().inotify_watch >= 0) {
    ::inotify_rm_watch(inotify_.get(), watched.mapped().inotify_watch);
  }
}

std::vector<FileWatch::Change> FileWatch::take_changes(bool is_readable) {
  std::vector<Change> changes;
  if (is_readable) find_writers(changes);
  if (const auto now = std::chrono::steady_clock::now(); now >= next_look_) {
    next_look_ = now + kCopyUpLook;
    find_copy_ups(changes);
  }
  return changes;
}

// Signals merge, so every file is asked.
void FileWatch::find_writers(std::vector<Change>& changes) {
  signalfd_siginfo signal{};
  while (::read(signals_.get(), &signal, sizeof signal) > 0) {
  }
  std::set<int> written;
  for (inotify_event event{}; inotify_ && ::read(inotify_.get(), &event, sizeof event) > 0;) {
    if ((event.mask & IN_MODIFY) != 0) written.insert(event.wd);
  }
  for (auto& [file, watched] : files_) {
    const bool is_leased = watched.inotify_watch < 0;
    const bool has_writer = is_leased ? ::fcntl(watched.fd.get(), F_GETLEASE) != F_RDLCK
                                      : written.contains(watched.inotify_watch);
    if (!has_writer || std::exchange(watched.is_reported, true)) continue;
    changes.push_back({file, is_leased ? Change::Kind::opened_for_writing : Change::Kind::written});
  }
}

void FileWatch::find_copy_ups(std::vector<Change>& changes) {
  for (auto& [file, watched] : files_) {
    if (!watched.birth || watched.is_reported || birth_time(watched.fd.get()) == watched.birth)
      continue;
    watched.birth.reset();
    changes.push_back({file, Change::Kind::copied_up});
  }
}

}  // namespace sdt::kernel
