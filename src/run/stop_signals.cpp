#include "run/stop_signals.h"

#include <atomic>
#include <csignal>
#include <cstdint>

#include "base/clock.h"
#include "run/live_screen.h"

namespace sdt {
namespace {

// `timeout` and some shells send one request twice, to the process and to its group.
constexpr std::uint64_t kSameRequestNanoseconds = 1'000'000'000;

std::atomic<std::uint64_t> first_request_time = 0;
std::atomic<bool> was_typed = false;
std::atomic<bool> was_demanded = false;
std::atomic<bool> wants_snapshot = false;

void on_stop_signal(int number, siginfo_t* info, void* /*context*/) {
  if (number == SIGINT && info->si_code == SI_KERNEL) was_typed = true;
  if (number != SIGINT) was_demanded = true;
  std::uint64_t first = 0;
  const std::uint64_t now = monotonic_now();
  if (first_request_time.compare_exchange_strong(first, now)) return;
  if (now - first < kSameRequestNanoseconds) return;
  leave_live_screen();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

bool is_ignored(int number) {
  struct sigaction action {};
  ::sigaction(number, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

void install_handler(int number, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(number, &action, nullptr);
}

}  // namespace

void catch_stop_signals() {
  install_handler(SIGINT, on_stop_signal);
  install_handler(SIGTERM, on_stop_signal);
  if (!is_ignored(SIGHUP)) install_handler(SIGHUP, on_stop_signal);  // nohup
  // A handler, because a traced command would inherit SIG_IGN.
  if (!is_ignored(SIGPIPE)) install_handler(SIGPIPE, [](int, siginfo_t*, void*) {});
}

bool stop_was_asked() { return first_request_time != 0; }

bool stop_was_typed() { return was_typed; }

bool end_was_demanded() { return was_demanded; }

void forget_stop_request() { first_request_time = 0; }

void catch_snapshot_signal() {
  install_handler(SIGUSR1, [](int, siginfo_t*, void*) { wants_snapshot = true; });
}

bool take_snapshot_request() { return wants_snapshot.exchange(false); }

}  // namespace sdt
