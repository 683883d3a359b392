// Markers that were written to be hard to patch.
#include <gmock/gmock.h>

#include <csignal>

#include "elf/elf_file.h"
#include "elf/symbols.h"
#include "tracing.h"

namespace sdt::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Markers : public InProcess {
 protected:
  [[nodiscard]] std::string copy(const std::string& name) const {
    return scratch_.copy(fixture("patching/" + name));
  }

  const Command count_all_{"--count", "-e", "byhand:*"};
  const Command shapes_{"patching_shapes_pie", "patching_shapes_fixed"};
};

TEST_F(Markers, AreCountedHoweverControlArrivesAmongThem) {
  Counts expected{{"byhand:five", 1}, {"byhand:one_and_five", 1}, {"byhand:one_and_ten", 1}};
  for (int i = 0; i < 10; ++i) expected["byhand:row" + std::to_string(i)] = 1;
  for (const std::string row : {"short", "far", "label", "pointer", "table"}) {
    for (int i = 0; i < 14; ++i) expected["byhand:" + row + std::to_string(i)] = i < 7 ? 1 : 2;
  }
  for (const std::string& name : shapes_) {
    const Result result = trace(count_all_, {copy(name)});
    EXPECT_EQ(result.out, "7 8\n") << result;
    EXPECT_EQ(counts(), expected) << name;
    EXPECT_THAT(result.err, Not(HasSubstr("warning")));
  }
}

TEST_F(Markers, OnLongNopsGiveTheirArguments) {
  for (const std::string& name : shapes_) {
    ASSERT_EQ(trace({"-e", "byhand:five", "-e", "byhand:one_and_*"}, {copy(name)}).out, "7 8\n");
    std::vector<int> values;
    for (const auto& event : answer("event")) values.push_back(event["args"]["arg1"]);
    EXPECT_THAT(values, testing::ElementsAre(7, 8, 8)) << name;
  }
}

TEST_F(Markers, AreHarmlessOnceTheTracerIsKilled) {
  for (const std::string& name : shapes_) {
    Child tracer(tracing(count_all_, {copy(name), "again"}), {.unprivileged = true});
    tracer.await_out("7 8\n");
    tracer.signal(SIGKILL);
    const std::string state = "/proc/" + tracer.pid_text() + "/status";
    ASSERT_TRUE(eventually([&] { return read_file(state).find("zombie") != std::string::npos; }));
    tracer.send("\n");
    EXPECT_TRUE(eventually([&] { return tracer.out() == "7 8\n7 8\n7 8\n"; })) << tracer.out();
  }
}

TEST_F(Markers, AreReachedInTheLastBytesOfAPage) {
  const Result result = trace(count_all_ + Command{"--wait"},
                              {copy("patching_opener"), copy("libpatching_page_end.so")});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(counts(), (Counts{{"byhand:last", 1}})) << result;
}

TEST_F(Markers, AreRefusedWhereThereIsNoStackAndNeedUnderAKilobyteElsewhere) {
  const std::string program = copy("patching_stacks");
  for (const Command& flags : {Command{}, Command{"--stack"}, Command{"--count"}}) {
    const Result result = trace(flags, {program});
    EXPECT_EQ(result.out, "42 42 42 42 42 42 intact\n") << result;
    for (const std::string name : {"constant", "cursor", "cursor_until_leave"}) {
      EXPECT_THAT(result.err, ContainsRegex(name + " at [^\n]* may not point at a stack"));
    }
    for (const std::string name : {"deep_data", "deep_argument"}) {
      EXPECT_THAT(result.err, ContainsRegex(name + " at [^\n]* below the red zone"));
    }
  }
  EXPECT_EQ(counts(), (Counts{{"byhand:before_switch", 1}, {"byhand:switched", 1}}));
}

class MarkersBehindLoader : public Markers {
 protected:
  static constexpr const char* kLoader = "/lib64/ld-linux-x86-64.so.2";

  void SetUp() override {
    REQUIRE_FILE(kLoader);
    REQUIRE_PROGRAM("gcc");
  }

  // Traces a dlopen under a copy of the loader in which the debuggers' hook is `code`.
  [[nodiscard]] Result open_library(const std::string& code) const {
    const ElfFile loader(kLoader);
    const LinkAddr hook = loader.symbols().named("_dl_debug_state").at(0)->address;
    std::string bytes = read_file(kLoader);
    bytes.replace(raw(loader.to_file_offset(hook).value_or(FileOffset{})), code.size(), code);
    const std::string changed = scratch_.write("ld.so", bytes);
    output_of({"chmod", "755", changed});
    const std::string opener = scratch_ / "opener";
    output_of({"gcc", source_path("fixtures/patching/opener.c"), "-ldl", "-o", opener,
               "-Wl,--dynamic-linker=" + changed});
    return trace(count_all_ + Command{"--wait"}, {opener, copy("libpatching_page_end.so")});
  }
};

TEST_F(MarkersBehindLoader, AreFoundWhateverPadsItsHook) {
  using namespace std::string_literals;
  for (const std::string& code : {"\xc3\x0f\x1f\x40\x00"s, "\xc3\x66\x90\x0f\x1f\x00"s,
                                  "\xf3\x0f\x1e\xfa\xc3\x90\x66\x0f\x1f\x44\x00\x00"s}) {
    const Result result = open_library(code);
    EXPECT_EQ(counts(), (Counts{{"byhand:last", 1}})) << result;
  }
}

TEST_F(MarkersBehindLoader, AreSaidToBeMissedWhereCodeFollowsItsHook) {
  const Result result = open_library("\xc3\x31\xc0\x31\xc0");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("libraries that are opened later are not traced"));
}

class MarkersUnderUprobes : public Markers {
 protected:
  // Three rounds, of which the second has a uprobe on `probe`.
  Result run_rounds(const std::string& probe) {
    const std::string program = copy("patching_borrowing");
    Child agent(tracing(count_all_, {program}), {.unprivileged = true});
    agent.await_out("round 1");
    Child kernel({tracer_, "--engine", "kernel", "--count", "-e", probe, program});
    kernel.await_err("tracing");
    agent.send("\n");
    agent.await_out("round 2");
    kernel.signal(SIGINT);
    uprobe_fired_ = kernel.finish().out.find(" 1  ") != std::string::npos;
    if (uprobe_fired_ && probe.starts_with("byhand")) agent.await_err("has changed");
    agent.send("\n");
    agent.await_out("round 3");
    return agent.finish();
  }

  bool uprobe_fired_ = false;
};

TEST_F(MarkersUnderUprobes, KeepTheirHitsWhenABorrowedInstructionIsProbed) {
  REQUIRE_ROOT();
  const Result result = run_rounds("a.out:borrow:return");
  EXPECT_TRUE(uprobe_fired_);
  EXPECT_EQ(counts(), (Counts{{"byhand:borrowing", 3}}));
  EXPECT_THAT(result.err, Not(HasSubstr("warning")));
}

// Linux 6.1 writes its breakpoint over the patch. Newer kernels leave code alone that has changed.
TEST_F(MarkersUnderUprobes, AreNamedWhenAUprobeTakesTheirPatchAway) {
  REQUIRE_ROOT();
  const Result result = run_rounds("byhand:borrowing");
  if (uprobe_fired_) {
    EXPECT_THAT(result.err, ContainsRegex("warning: byhand:borrowing [^\n]*another tracer"));
  } else {
    EXPECT_EQ(counts(), (Counts{{"byhand:borrowing", 3}}));
  }
}

}  // namespace
}  // namespace sdt::test
