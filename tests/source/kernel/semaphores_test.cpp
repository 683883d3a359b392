// Semaphores rise in every layout, and come down again however the tracer ends.
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <csignal>

#include "base/files.h"
#include "source/kernel/tracing.h"

namespace sdt::test {
namespace {

using KernelSemaphores = KernelTest;

class EachLayout : public KernelTest, public testing::WithParamInterface<const char*> {
 protected:
  [[nodiscard]] std::string copy_gated() const {
    return copy(std::string("markers/gated-") + GetParam());
  }
};

INSTANTIATE_TEST_SUITE_P(Linked, EachLayout,
                         testing::Values("bfd", "gold", "lld", "mold", "static", "data", "bss"),
                         [](const auto& each) { return each.param; });

Texts flows(std::initializer_list<int> turns) {
  Texts texts;
  for (const int turn : turns) texts.push_back("valve:flow " + std::to_string(turn));
  return texts;
}

bool is_down(Child& gated) { return ask(gated, "").ends_with("semaphore 0"); }

// Turns 100 and 200 are a child's, before and after its exec.
void fork_and_exec(Child& gated) {
  ask(gated, "fork");
  gated.read_line();
  gated.read_line();
}

TEST_P(EachLayout, InACommand) {
  Child tracing(tracer({"-e", "valve:flow", "--", copy_gated()}));
  tracing.send("fork\n");
  const Result result = tracing.finish();
  EXPECT_EQ(events(), flows({1, 100, 200, 2})) << result;
}

TEST_P(EachLayout, InARunningProcess) {
  Child target({copy_gated()});
  target.read_line();
  const auto tracer = start_tracer({"-e", "valve:flow", "-p", target.pid_text()});
  fork_and_exec(target);
  interrupt(*tracer);
  EXPECT_EQ(events(), flows({100, 200, 2}));
  EXPECT_TRUE(is_down(target));
  EXPECT_FALSE(has_breakpoints(target.pid()));
}

TEST_P(EachLayout, InAFilesProcessesAndAfterSigkill) {
  const std::string gated = copy_gated();
  Child old({gated});
  old.read_line();
  const auto tracer = start_tracer({"-e", "valve:flow", gated});
  Child young({gated});
  EXPECT_FALSE(young.read_line().ends_with("semaphore 0"));
  EXPECT_FALSE(is_down(old));
  EXPECT_TRUE(eventually([&] { return events() == flows({1, 2}); }));

  tracer->signal(SIGKILL);
  tracer->finish();
  for (Child* target : {&old, &young}) {
    EXPECT_TRUE(eventually([&] { return is_down(*target) && !has_breakpoints(target->pid()); }));
  }
}

TEST_F(KernelSemaphores, InACommandWithNoDescription) {
  Child tracing(tracer({"--where", "arg1 > 0", "--", copy("markers/gated-lld")}));
  tracing.send("fork\n");
  const Result result = tracing.finish();
  EXPECT_EQ(events(), flows({1, 100, 200, 2})) << result;
}

TEST_P(EachWay, ASemaphoreBesideRelroInALibraryOpenedLater) {
  trace({"--wait", "-e", "addon:serve", "--", copy_kin(), "open:" + copy("kernel/plugin-lld.so")});
  EXPECT_EQ(events(), Texts{"addon:serve 1 41"});
}

TEST_F(KernelSemaphores, WhereLaterProcessesMayBeMissedItWarns) {
  const auto warns = [&](const std::string& library) {
    return contains(interrupt(*start_tracer({copy(library)})), "later may be missed");
  };
  EXPECT_TRUE(warns("kernel/plugin-bare.so"));
  EXPECT_FALSE(warns("kernel/plugin-lld.so"));
}

TEST_P(EachWay, AfterSigkillACommandAndItsChildRunOnUntraced) {
  const std::string library = copy("kernel/plugin-lld.so");
  const auto tracer = start_tracer({"--wait", "-e", "kin:hit", "-e", "addon:serve", "--",
                                    copy_kin(), "open:" + library, "worker", "serve"});
  tracer->read_line();
  EXPECT_NE(tracer->read_line(), "plugin semaphore 0");
  const pid_t worker = std::stoi(tracer->read_line().substr(8));
  // The worker stops for a tracer that will never answer.
  tracer->signal(SIGSTOP);
  const std::size_t seen = tracer->out().size();
  tracer->send("open:" + copy("markers/plugin.so") + "\n");
  EXPECT_TRUE(eventually([&] { return tracer->out().size() > seen; }));
  tracer->signal(SIGKILL);

  const auto says = [&](const std::string& line, const std::string& answer) {
    return eventually([&] {
      const std::size_t before = tracer->out().size();
      tracer->send(line + "\n");
      return eventually([&] { return tracer->out().find(' ', before) != std::string::npos; }) &&
             contains(tracer->out().substr(before), answer);
    });
  };
  EXPECT_TRUE(says("hit:1", "unheard"));
  EXPECT_TRUE(says("open:" + library, "plugin semaphore 0"));
  EXPECT_TRUE(eventually([&] { return !has_breakpoints(worker); }));
}

TEST_F(KernelSemaphores, AProcessGoesOnPastATracerThatIsStopped) {
  Child target({copy_kin(), "serve"});
  target.read_line();
  const auto tracer = start_tracer({"-e", "kin:hit", "-p", target.pid_text()});
  tracer->signal(SIGSTOP);
  EXPECT_TRUE(ask(target, "fork:1").starts_with("hit 1"));
  tracer->signal(SIGCONT);
  EXPECT_TRUE(contains(interrupt(*tracer), "too slow"));
}

TEST_F(KernelSemaphores, TheLastOfTwoTracersLowersIt) {
  Child target({copy("markers/gated-lld")});
  target.read_line();
  const auto first = start_tracer({"-p", target.pid_text()});
  const auto second = start_tracer({"-p", target.pid_text()});
  interrupt(*first);
  EXPECT_FALSE(is_down(target));
  interrupt(*second);
  EXPECT_TRUE(is_down(target));
}

// Another tracer's probe on the marker, with this file offset as its counter.
UniqueFd rival_probe(const std::string& path, const std::string& marker, std::uint64_t counter) {
  std::string listing = output_of({tool("sdt-list"), "-e", marker, path});
  std::erase(listing, ' ');
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = std::stoi(read_file("/sys/bus/event_source/devices/uprobe/type"));
  attributes.config = counter << 32;
  attributes.uprobe_path = reinterpret_cast<std::uintptr_t>(path.c_str());
  attributes.probe_offset = std::stoul(member(listing, "offset"), nullptr, 16);
  return UniqueFd(static_cast<int>(
      ::syscall(SYS_perf_event_open, &attributes, -1, 0, -1, PERF_FLAG_FD_CLOEXEC)));
}

TEST_P(EachWay, ASiteThatAnotherTracerHoldsWithoutItsSemaphore) {
  const std::string gated = copy("markers/gated-bfd");
  const UniqueFd rival = rival_probe(gated, "valve:flow", 0);
  ASSERT_TRUE(rival);
  trace({"-e", "valve:flow", "--", gated});
  EXPECT_EQ(events(), flows({1}));
}

TEST_P(EachWay, ASiteThatTheKernelRefusesIsNamedAndTheRestAreTraced) {
  const std::string gated = copy("markers/gated-bfd");
  const UniqueFd rival = rival_probe(gated, "valve:ungated", 16);
  ASSERT_TRUE(rival);
  const Result result = trace({"--", gated});
  EXPECT_EQ(events(), flows({1}));
  EXPECT_TRUE(contains(result.err, "valve:ungated") && contains(result.err, "another tracer"))
      << result;
}

}  // namespace
}  // namespace sdt::test
