#include "source/inprocess/inherited_filters.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "source/inprocess/shared_memory.h"

namespace sdt::inprocess {
namespace {

constexpr std::array<sdt_call_row, SDT_CALL_COUNT> kCallRows{{SDT_CALLS(SDT_CALL_ROW)}};
#define SDT_CALL_NAME(row, name, ...) #name,
constexpr std::array<std::string_view, SDT_CALL_COUNT> kCallNames{SDT_CALLS(SDT_CALL_NAME)};

// No descriptor, no pid and no page's address, so that a call with it does nothing.
constexpr long kHarmlessArgument = 0x7fff0001;
constexpr int kBeforeFirstCall = -1;

// Before Linux 5.9, any number of filters counts as one.
std::uint32_t count_own_filters() {
  const std::string status = try_read_file("/proc/thread-self/status").value_or("");
  std::uint64_t count = 0;
  for (std::string_view line : split(status, '\n')) {
    if (consume(line, "Seccomp:")) count = trim(line) == "0" ? 0 : 1;
    if (consume(line, "Seccomp_filters:")) count = parse_unsigned(trim(line)).value_or(count);
  }
  return count;
}

// Keeps `progress` at the call under way.
[[noreturn]] void make_calls_from(int first, bool may_use_prctl, volatile int& progress) {
  if (may_use_prctl) ::prctl(PR_SET_DUMPABLE, 0L);  // so that a death leaves no core
  for (int call = first; call < SDT_CALL_COUNT; ++call) {
    progress = call;
    std::array<long, 6> words{};
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::int64_t given = kCallRows[call].arguments[i];
      words[i] = given == SDT_ANY ? kHarmlessArgument : given;
    }
    ::syscall(kCallRows[call].number, words[0], words[1], words[2], words[3], words[4], words[5]);
  }
  progress = SDT_CALL_COUNT;
  ::_exit(0);
}

std::uint64_t find_fatal_calls() {
  const MemoryFile progress("sdt-trial", sizeof(int));
  volatile int& call = *static_cast<int*>(progress.data());
  std::uint64_t fatal = 0;
  bool may_use_prctl = true;
  for (int next = 0; next < SDT_CALL_COUNT;) {
    call = kBeforeFirstCall;
    const pid_t child = ::fork();
    if (child < 0) throw system_error("", "start a process to try the seccomp filter in", errno);
    if (child == 0) make_calls_from(next, may_use_prctl, call);
    TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
    if (call == kBeforeFirstCall) {
      if (std::exchange(may_use_prctl, false)) continue;
      return SDT_ALL_SYSTEM_CALLS;
    }
    if (call < SDT_CALL_COUNT) fatal |= std::uint64_t{1} << call;
    next = call + 1;
  }
  return fatal;
}

}  // namespace

sdt_verdict try_inherited_filters() {
  const std::uint32_t filters = count_own_filters();
  const std::uint64_t forbidden = filters > 0 ? find_fatal_calls() : 0;
  if (const std::uint64_t missing = forbidden & SDT_CALLS_TO_START) {
    throw Error({.subject = "the in-process engine",
                 .cause = fmt::format("the command would inherit a seccomp filter that kills it at "
                                      "the agent's call of {}",
                                      name_of_call(std::countr_zero(missing))),
                 .remedy = "allow that call, or run as root with --engine kernel"});
  }
  return {.forbidden = forbidden, .filters = filters};
}

std::string_view name_of_call(std::uint32_t call) {
  return call < SDT_CALL_COUNT ? kCallNames[call] : "rdtsc";
}

bool call_may_wait(std::uint32_t call) {
  return call < SDT_CALL_COUNT && kCallRows[call].may_wait != 0;
}

}  // namespace sdt::inprocess
