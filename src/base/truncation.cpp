#include "base/truncation.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <set>
#include <string>

#include "base/files.h"
#include "base/messages.h"
#include "base/text.h"

namespace sdt {
namespace {

struct MappedRest {
  std::string path = "a file";
  std::uintptr_t end = 0;
};

MappedRest mapping_at(std::uintptr_t page, std::uintptr_t page_size) {
  const std::string directory = "/proc/self/map_files/";
  for (const std::string& name : directory_entries(directory)) {
    std::string_view range = name;
    const auto start = parse_unsigned(take_field(range, '-'), 16);
    const auto end = parse_unsigned(range, 16);
    if (!start || !end || page < *start || page >= *end) continue;
    std::error_code ignored;
    return {std::filesystem::read_symlink(directory + name, ignored), *end};
  }
  return {.end = page + page_size};
}

// The signal comes from a read of the file's bytes, so never from inside the allocator or a lock
// of ours, and ordinary calls are safe.
void on_bus_error(int number, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  const auto page_size = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  auto* const address = static_cast<char*>(info->si_addr);
  char* const page = address - reinterpret_cast<std::uintptr_t>(address) % page_size;
  const auto start = reinterpret_cast<std::uintptr_t>(page);
  const MappedRest rest = mapping_at(start, page_size);
  if (info->si_code != BUS_ADRERR ||
      ::mmap(page, rest.end - start, PROT_READ | PROT_WRITE,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED) {
    std::signal(number, SIG_DFL);
    std::raise(number);
    return;
  }
  static std::set<std::string> named;
  if (named.insert(rest.path).second) {
    warn(rest.path +
         " was cut short while it was in use, so probes and names from it may be missing; "
         "upgrade a file by renaming a new one over it");
  }
  errno = saved_errno;
}

}  // namespace

void survive_truncated_files() {
  struct sigaction action {};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGBUS, &action, nullptr);
}

}  // namespace sdt
