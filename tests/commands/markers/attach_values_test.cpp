// What the kernel reports for the events that sdt-attach defines.
#include <fmt/format.h>

#include "commands/markers/attaching.h"

namespace sdt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;

class AttachOperands : public Attach, public testing::WithParamInterface<const char*> {};

TEST_P(AttachOperands, AreFetchedRightlyOrLeftOutWithAWarning) {
  const std::string program = copy(std::string("operands-") + GetParam());
  const std::string warnings = record({"-e", "form:*", "-e", "form:address(text:str)", program});
  output_of({program});
  EXPECT_THAT(trace_->take(),
              ElementsAre("constants arg1=-9 arg2=-7000000000 arg3=18446744073709551613 arg4=250",
                          "widths arg1=-127 arg2=129 arg3=-15743 arg4=-2023505279 arg5=2271462017",
                          "high_byte arg1=194", "memory arg1=100 arg2=300 arg3=-200",
                          "symbols arg1=-200 arg2=-400 arg3=7000000000", "indexed arg3=2",
                          "thread_local", "floats arg1=0x3fd8000000000000 arg2=0x3fa00000 arg4=2",
                          "intel arg1=2 arg2=300 arg3=-200 arg4=-9", "address text=\"hello\""));
  EXPECT_THAT(lines(warnings),
              ElementsAre(HasSubstr("high_byte: arg2"), HasSubstr("indexed: arg1"),
                          HasSubstr("indexed: arg2"), HasSubstr("thread_local: arg1"),
                          HasSubstr("floats: arg3")));
}

INSTANTIATE_TEST_SUITE_P(, AttachOperands, testing::Values("pie", "fixed", "lld"),
                         [](const auto& each) { return each.param; });

TEST_F(Attach, LeavesOutSymbolsThatAreStrippedOrAmbiguous) {
  const std::string stripped = copy("operands-stripped");
  const std::string twins = copy("same-names");
  EXPECT_THAT(record({"-e", "form:symbols", stripped}), HasSubstr("the file is stripped"));
  EXPECT_THAT(record({twins}), HasSubstr("several variables are named tally"));
  output_of({stripped});
  output_of({twins});
  EXPECT_THAT(trace_->take(), ElementsAre("symbols", "here arg1=1", "there arg1=2", "global"));
}

TEST_F(Attach, SitesShareAnEventWhereTheirTypesAllow) {
  const std::string program = copy("shapes");
  record({"-e", "route:hop", program});
  output_of({program});
  EXPECT_THAT(trace_->take(),
              ElementsAre("hop arg1=11", "hop arg1=22", "hop arg1=33", "hop_2 arg1=-44 arg2=55"));
}

TEST_F(Attach, ManySitesAreOneEvent) {
  const std::string program = copy("crowd");
  record({program});
  output_of({program});
  const auto events = trace_->take();
  ASSERT_EQ(events.size(), 200);
  for (std::size_t i = 0; i < events.size(); ++i)
    EXPECT_EQ(events[i], fmt::format("step arg1={}", i));
}

TEST_F(Attach, AwkwardNamesStayDistinct) {
  const std::string program = copy("names");
  EXPECT_THAT(record({program}), HasSubstr("3d:1st.frame is the event " + group_ + ":_1st_frame"));
  output_of({program});
  EXPECT_THAT(
      trace_->take(),
      ElementsAre(MatchesRegex("log_in_[0-9a-f]{6} arg1=1"), "log_in arg1=2", "log__in arg1=3",
                  MatchesRegex("this_name.{54} arg1=4"), MatchesRegex("this_name.{54} arg1=5"),
                  "_1st_frame arg1=6", "enable_ arg1=7", "x_y___a_b____2J_ arg1=8"));
  EXPECT_EQ(lines(attach({program}).out).size(), 8);
  EXPECT_THAT(output_of({tool("sdt-attach"), "--list"}), HasSubstr("web-app:log-in"));
}

TEST_F(Attach, AwkwardPathsWork) {
  for (const std::string directory : {"a b", "a:0x1", "a#b", "a\nb", "voil\xc3\xa0"}) {
    const std::string program = copy("collected-bfd", directory + "/app");
    record({"-e", "sweep:used", program});
    output_of({program});
    EXPECT_THAT(trace_->take(), ElementsAre("used arg1=8")) << directory;
    trace_->set_enabled(group_, false);
    EXPECT_EQ(attach({"-e", "sweep:used", program}).status, 0) << "a second time, " << directory;
    EXPECT_EQ(attach({"--remove", program}).out, group_ + ":used\n");
  }
}

TEST_F(Attach, SkipsDeadAndBadNotes) {
  const std::string collected = copy("collected-lld");
  const std::string odd = copy("odd-notes");
  EXPECT_THAT(record({collected}), HasSubstr("skipped 1 site"));
  EXPECT_THAT(record({odd}), HasSubstr("skipped 3 sites"));
  output_of({collected});
  output_of({odd});
  EXPECT_THAT(trace_->take(),
              ElementsAre("used arg1=8", "shared_base arg1=1", "own_base arg1=2",
                          "foreign_base arg1=3", "semaphore_in_code arg1=4", "moved arg1=5"));
}

TEST_F(Attach, FoldedMarkersAttachTogether) {
  const std::string program = copy("folded-lld");
  EXPECT_THAT(record({program}), HasSubstr("lamp:on: shares its address with lamp:off"));
  output_of({program});
  EXPECT_THAT(trace_->take(), testing::UnorderedElementsAre("on arg1=3", "off arg1=3", "on arg1=4",
                                                            "off arg1=4", "level", "level"));
}

TEST_F(Attach, ReadsAnI386Program) {
  REQUIRE_PROGRAM("i686-linux-gnu-gcc");
  const std::string program = scratch_ / "narrow";
  output_of({"i686-linux-gnu-gcc", "-O2", "-static", source_path("fixtures/markers/narrow.c"), "-o",
             program});
  const std::string warnings =
      record({"-e", "narrow:word(n, text:str, spilled:str)", "-e", "narrow:wide", program});
  EXPECT_THAT(lines(warnings), ElementsAre(HasSubstr("fetched as an address"),
                                           HasSubstr("half of a register pair")));
  output_of({program});
  EXPECT_THAT(trace_->take(),
              ElementsAre(testing::StartsWith("word n=-3 text=\"three\" spilled=0x"),
                          "wide arg1=21474836481"));
}

class AttachSemaphore : public Attach, public testing::WithParamInterface<const char*> {};

TEST_P(AttachSemaphore, RisesOrTheWarningSaysThatItWillNot) {
  const std::string layout = GetParam();
  const std::string program = copy("gated-" + layout);
  const bool misses_new = layout == "lld" || layout == "mold" || layout == "bss";
  const auto is_raised = [](const std::string& line) { return !line.ends_with("semaphore 0"); };
  Child old_process({program});
  EXPECT_FALSE(is_raised(old_process.read_line()));

  const std::string warnings = record({"-e", "valve:flow", program});
  EXPECT_EQ(warnings.find("sdt-toggle") != std::string::npos, misses_new) << warnings;
  EXPECT_EQ(is_raised(lines(output_of({program})).at(0)), !misses_new);
  old_process.send("\n");
  EXPECT_EQ(is_raised(old_process.read_line()), layout != "bss");
  EXPECT_EQ(trace_->take().size(), (misses_new ? 0 : 1) + (layout == "bss" ? 0 : 1));

  trace_->set_enabled(group_, false);
  old_process.send("\n");
  EXPECT_FALSE(is_raised(old_process.read_line()));
}

INSTANTIATE_TEST_SUITE_P(, AttachSemaphore,
                         testing::Values("bfd", "gold", "lld", "mold", "static", "separate", "data",
                                         "bss"),
                         [](const auto& each) { return each.param; });

TEST_F(Attach, TheSemaphoreHoldsThroughForkAndExec) {
  const std::string program = copy("gated-bfd");
  record({"-e", "valve:flow", program});
  Child process({program});
  process.send("fork\n");
  EXPECT_EQ(process.finish().status, 0);
  EXPECT_THAT(trace_->take(),
              ElementsAre("flow arg1=1", "flow arg1=100", "flow arg1=200", "flow arg1=2"));
}

TEST_F(Attach, APrelinkedLibraryLoadsAndFires) {
  const std::string library = copy("prelinked.so");
  record({library});
  Child host({marker_fixture("plugin-host"), library});
  host.send("\n");
  EXPECT_THAT(host.finish().out, HasSubstr("semaphores 1"));
  EXPECT_THAT(trace_->take(), ElementsAre("serve arg1=1 arg2=41"));
}

TEST_F(Attach, ReachesLibrariesThatHaveNoPath) {
  const std::string plugin = copy("plugin.so");
  Child host({marker_fixture("plugin-host"), plugin, "delete:" + copy("plugin.so", "gone.so"),
              "memfd:" + plugin});
  host.read_line();
  record({"-e", "addon:serve", "-p", host.pid_text()});
  host.send("\n");
  EXPECT_EQ(host.read_line(), "semaphores 1 1 1");
  EXPECT_THAT(trace_->take(),
              ElementsAre("serve arg1=1 arg2=41", "serve arg1=2 arg2=41", "serve arg1=3 arg2=41"));
  trace_->set_enabled(group_, false);
  EXPECT_EQ(attach({"--remove", "-p", host.pid_text()}).out, group_ + ":serve\n");
}

class AttachForPerf : public Attach {
 protected:
  // Under the default names, as a user would.
  std::vector<std::string> samples(const std::string& marker, const std::string& file,
                                   const Command& command) {
    EXPECT_EQ(output_of({tool("sdt-attach"), "-e", marker, file}),
              "sdt_" + marker.substr(0, marker.find('(')) + "\n");
    const std::string data = scratch_ / "perf.data";
    const Result recorded = run(Command{"perf", "record", "-q", "-N", "--no-bpf-event", "-o", data,
                                        "-e", "sdt_" + marker.substr(0, marker.find('(')), "--"} +
                                command);
    output_of({tool("sdt-attach"), "--remove", file});
    EXPECT_EQ(recorded.status, 0) << recorded;
    return lines(output_of({"perf", "script", "-F", "event,trace", "-i", data}));
  }
};

TEST_F(AttachForPerf, SeesDebiansPython) {
  REQUIRE_PROGRAM("perf");
  REQUIRE_FILE("/usr/bin/python3.11");
  const std::string python = scratch_.copy("/usr/bin/python3.11");
  const auto events = samples(
      "python:function__return(file:str, func:str)", python,
      {python, "-IS", "-c", "fib = lambda n: n if n < 2 else fib(n-1) + fib(n-2)\nfib(10)"});
  EXPECT_THAT(events,
              testing::Contains(HasSubstr(R"(file="<string>" func="<lambda>")")).Times(177));
}

TEST_F(AttachForPerf, SeesDebiansLibstdcxx) {
  REQUIRE_PROGRAM("perf");
  const std::string library = scratch_.copy("/usr/lib/x86_64-linux-gnu/libstdc++.so.6");
  const std::string source =
      scratch_.write("throws.cpp", "int main() { try { throw 1; } catch (int) {} }");
  output_of({"g++", source, "-o", scratch_ / "throws", "-Wl,-rpath," + scratch_.path()});
  EXPECT_THAT(samples("libstdcxx:throw", library, {scratch_ / "throws"}),
              ElementsAre(HasSubstr("sdt_libstdcxx:throw")));
}

}  // namespace
}  // namespace sdt::test
