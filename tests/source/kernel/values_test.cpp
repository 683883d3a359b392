// The values that the BPF program reads and counts, from sites that trip other tracers.
#include <csignal>

#include "source/kernel/tracing.h"

namespace sdt::test {
namespace {

using KernelValues = KernelTest;

TEST_F(KernelValues, EveryFormOfOperand) {
  const Texts want = {
      "form:constants -9 -7000000000 18446744073709551613 250",
      "form:widths -127 129 -15743 -2023505279 2271462017",
      "form:high_byte 194 -62",
      "form:memory 100 300 -200",
      "form:symbols -200 -400 7000000000",
      "form:indexed 300 -400 2",
      "form:thread_local -61",
      "form:floats 0.375 1.25 null 2",
      "form:intel 2 300 -200 -9",
      "form:address \"hello\"",
  };
  for (const char* layout : {"pie", "fixed", "lld"}) {
    trace({"-e", "form:address(text:str)", "-e", "form:*", "--",
           copy(std::string("markers/operands-") + layout)});
    EXPECT_EQ(events(), want) << layout;
  }
}

TEST_F(KernelValues, SymbolsOfAStrippedFileAreUnavailable) {
  trace({"-e", "form:symbols", "-e", "form:memory", "--", copy("markers/operands-stripped")});
  EXPECT_EQ(events(), (Texts{"form:memory 100 300 -200", "form:symbols null null null"}));
}

TEST_P(EachWay, EachSiteOfAMarkerHasItsOwnOperands) {
  trace({"--", copy("markers/shapes")});
  EXPECT_EQ(events(), (Texts{"route:hop 11", "route:hop 22", "route:hop 33", "route:hop -44 55"}));
}

TEST_P(EachWay, MarkersFoldedIntoOneAddressBothFire) {
  trace({"-e", "lamp:o*", "--", copy("markers/folded-lld")});
  EXPECT_EQ(events(), (Texts{"lamp:on 3", "lamp:off 3", "lamp:on 4", "lamp:off 4"}));
}

TEST_F(KernelValues, AnyNameInAnyDirectory) {
  trace({"--", scratch_.copy(fixture("markers/names"), "a b:c#d/names")});
  const Texts found = events();
  ASSERT_EQ(found.size(), 8U);
  EXPECT_EQ(Texts(found.begin(), found.begin() + 3),
            (Texts{"web-app:log-in 1", "web_app:log_in 2", "web_app:log__in 3"}));
  EXPECT_TRUE(found[3].ends_with("allows_a 4") && found[4].ends_with("allows_b 5")) << found[3];
  EXPECT_EQ(found[5], "3d:1st.frame 6");
}

TEST_F(KernelValues, ASiteThatTheLinkerDroppedDoesNotFailTheRest) {
  trace({"--", copy("markers/collected-lld")});
  EXPECT_EQ(events(), Texts{"sweep:used 8"});
}

TEST_F(KernelValues, APrelinkedLibrary) {
  const auto library = copy("markers/prelinked.so");
  trace({"--wait", "-e", "addon:serve", "--", copy_kin(), "open:" + library});
  EXPECT_EQ(events(), Texts{"addon:serve 1 41"});
}

TEST_F(KernelValues, ManySitesOnConsecutiveBytes) {
  trace({"--", copy("markers/crowd")});
  Texts want;
  for (int i = 0; i < 200; ++i) want.push_back("crowd:step " + std::to_string(i));
  EXPECT_EQ(events(), want);
}

const Texts kHardMemory = {
    "mem:text \"cold\"", "mem:text \"warm and cold\"", "mem:text \"last\"", "mem:text null",
    "mem:text null",     "mem:number 424242",          "mem:number null",   "mem:local 1",
    "mem:local 2",
};

TEST_F(KernelValues, ColdPagesHolesAndThreadLocals) {
  trace({"--", copy("kernel/memory")});
  EXPECT_EQ(events(), kHardMemory);
}

TEST_F(KernelValues, AnI386Target) {
  REQUIRE_FILE(fixture("kernel/narrow-i386"));
  trace({"-e", "narrow:word(n, a:str, b:str)", "-e", "narrow:wide", "--",
         copy("kernel/narrow-i386")});
  EXPECT_EQ(events(),
            (Texts{"narrow:word -3 \"three\" \"three\"", "narrow:wide 21474836481 null"}));
  trace({"-e", "mem:*", "--", copy("kernel/memory-i386")});
  EXPECT_EQ(events(), kHardMemory);
}

TEST_P(EachWay, EightThreadsAreCountedExactly) {
  trace({"--count", "-e", "kin:storm", "--", copy_kin(), "storm:100000"});
  ASSERT_EQ(records("count").size(), 1U);
  EXPECT_EQ(member(records("count")[0], "count"), "800000");
}

TEST_F(KernelValues, NoHitFallsBetweenTwoIntervals) {
  trace({"--count", "--by", "thread", "--interval", "0.01", "-e", "kin:storm", "--", copy_kin(),
         "storm:20000"});
  std::vector<long> by_thread(8);
  for (const auto& row : records("count")) {
    by_thread.at(std::stoi(member(row, "thread"))) += std::stol(member(row, "count"));
  }
  EXPECT_EQ(by_thread, std::vector<long>(8, 20000));
}

TEST_F(KernelValues, WhatAStoppedTracerLosesIsCounted) {
  constexpr long kHits = 200000;
  Child target({copy_kin(), "serve"});
  target.read_line();
  const auto tracer = start_tracer({"-e", "kin:storm", "-p", target.pid_text()});
  tracer->signal(SIGSTOP);
  EXPECT_EQ(ask(target, "burst:" + std::to_string(kHits)), "burst over");
  tracer->signal(SIGCONT);
  interrupt(*tracer);

  long lost = 0;
  for (const auto& line : records("lost")) lost += std::stol(member(line, "count"));
  EXPECT_GT(lost, 0);
  EXPECT_EQ(lost + std::ssize(records("event")), kHits);
}

}  // namespace
}  // namespace sdt::test
