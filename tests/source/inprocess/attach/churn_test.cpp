// Attaching and detaching over and over, with tracers that are killed at any moment.
#include <chrono>
#include <csignal>
#include <random>
#include <thread>

#include "busy_server.h"

namespace sdt::test {
namespace {

using Clock = std::chrono::steady_clock;

class Churn : public BusyServer {
 protected:
  [[nodiscard]] Command brief_tracer(unsigned variant) const {
    const Command questions[] = {
        {"-e", "busy::*", "-e", "busy:work", "--count"},
        {"-e", "busy:churn:entry", "-e", "busy:work:entry", "--latency", "return"},
        {"-e", "libc:malloc:*", "-e", "libc:free:*", "-e", "libc:clock_nanosleep:*", "-e",
         "libc:epoll_wait:*", "--count"},
        {"-e", "busy:work:entry", "--by", "label"}};
    return tracer(questions[variant % std::size(questions)] + Command{"--duration", "0.002"});
  }

  Clock::duration attach_and_detach(unsigned variant) {
    const Clock::time_point start = Clock::now();
    const Result result = run(brief_tracer(variant), kAsOwner);
    EXPECT_EQ(result.status, 0) << result << server_->err();
    return Clock::now() - start;
  }

  void expect_unharmed() {
    ask("progress");
    EXPECT_EQ(traces_left_in(server_->pid()), "");
    EXPECT_EQ(ask("enabled"), "0");
    const Result result = server_->finish();
    EXPECT_EQ(result.status, 0) << result;
  }
};

TEST_F(Churn, NoSystemCallIsDisturbed) {
  start({"threads", "strict"});
  for (unsigned round = 0; round < (wants_full_matrix() ? 500 : 40) && !HasFailure(); ++round)
    attach_and_detach(round);
  expect_unharmed();
}

TEST_F(Churn, KilledTracersLeaveTheTargetUnharmed) {
  start({"threads"});
  std::mt19937 random(1);
  std::map<unsigned, Clock::duration> usual;
  const unsigned rounds = wants_full_matrix() ? 10'000 : 120;
  const unsigned rounds_per_kill = wants_full_matrix() ? 20 : 2;
  for (unsigned round = 0; round < rounds && !HasFailure(); ++round) {
    const unsigned variant = round < 4 ? round : random() % 4;
    if ((round + 1) % rounds_per_kill != 0 || !usual.contains(variant)) {
      usual[variant] = attach_and_detach(variant);
      continue;
    }
    Child victim(brief_tracer(variant), kAsOwner);
    std::this_thread::sleep_for(usual[variant] * (random() % 1000) / 1000);
    victim.signal(SIGKILL);
    victim.finish();
    ask("progress");
  }
  attach_and_detach(0);
  EXPECT_TRUE(eventually([&] { return traces_left_in(server_->pid()).empty(); }));
  expect_unharmed();
}

}  // namespace
}  // namespace sdt::test
