#include "commands/trace/traced_shop.h"

namespace sdt::test {
namespace {

const Command kCalls = {"-e", "nested:serve:*", "-e", "nested:render:*",
                        "-e", "nested:fetch:*", "-e", "nested:page"};

void expect_tree(std::vector<Json> nodes) {
  // They come in the order of their times, which a busy machine changes.
  std::sort(nodes.begin(), nodes.end(),
            [](const Json& a, const Json& b) { return a["path"] < b["path"]; });
  ASSERT_EQ(column(nodes, "/path"),
            R"([["nested:serve"],["nested:serve","nested:fetch"],["nested:serve","nested:render"],)"
            R"(["nested:serve","nested:render","nested:page"],)"
            R"(["nested:serve","nested:render","nested:page","nested:fetch"]])");
  EXPECT_EQ(column(nodes, "/count"), "[3,2,3,3,3]");
  const double least_self[] = {30e6, 8e6, 0, 6e6, 12e6};
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    // The handler's sleep belongs to the function that caught, not to those that were left.
    EXPECT_GE(nodes[i]["self"].get<double>(), least_self[i] * 0.99) << nodes[i];
    EXPECT_EQ(nodes[i].value("unwound", 0), i == 2 || i == 4 ? 1 : 0) << nodes[i];
    sum += nodes[i]["self"].get<std::uint64_t>();
  }
  EXPECT_EQ(sum, nodes[0]["total"]);
}

TEST_P(Questions, ATreeHasCallsAndSpansByPathLiveAndFromARecording) {
  const std::string program = scratch_.copy(fixture("attaching/nested"));
  const std::string recording = scratch_ / "calls.sdt";
  const Result live =
      run(tracer(kCalls + Command{"--tree", "--json", "--record", recording, "--", program}));
  expect_tree(records(live, "node"));
  EXPECT_THAT(live.err, testing::Not(testing::HasSubstr("warning")));
  expect_tree(records(
      run(Command{tool("sdt-trace"), "--from", recording, "--tree", "--json"} + kCalls), "node"));
}

TEST_P(Questions, ATreeOfEventsHasValuesAndMarksCallsThatAnExceptionLeft) {
  const Command flags =
      kCalls + Command{"--tree", "--events", "--", scratch_.copy(fixture("attaching/nested"))};
  const std::string text = run(tracer(flags)).out;
  for (const char* line : {"  nested:serve(id=1) {\n", "s    } nested:render  [unwound]\n",
                           "s  } nested:serve -> retval=-1\n"}) {
    EXPECT_THAT(text, testing::HasSubstr(line));
  }
  // A call that is still open when the output is flushed takes two lines.
  EXPECT_THAT(
      text, testing::ContainsRegex(R"(s {8}(nested:fetch\(id=1\)|\} nested:fetch) -> retval=10)"));
  EXPECT_THAT(text,
              testing::ContainsRegex(R"(s {8}(nested:fetch\(id=2\)|\} nested:fetch)  \[unwound)"));
  const Result json = run(tracer(Command{"--json"} + flags));
  EXPECT_EQ(column(records(json, "enter"), "/depth"), "[0,1,2,3,1,0,1,2,3,1,0,1,2,3]");
  EXPECT_EQ(records(json, "leave").size(), 14U);
}

TEST_P(Questions, ATreeHasTailCallsInsideTheirCallers) {
  scratch_.copy(fixture("questions/libtails_library.so"));
  const auto nodes =
      records(run(tracer({"-e", "tails:through_plt:entry", "-e", "libtails_library::entry",
                          "--tree", "--json", "--", scratch_.copy(fixture("questions/tails"))})),
              "node");
  const auto caller = std::find_if(nodes.begin(), nodes.end(), [](const Json& node) {
    return node["path"] == Json::array({"tails:through_plt"});
  });
  ASSERT_GE(nodes.end() - caller, 2);
  EXPECT_EQ(caller[1]["path"].size(), 2U);
  EXPECT_EQ(caller[1]["count"], 3);
  EXPECT_GE(caller[0]["total"], caller[1]["total"]);
}

TEST(Advice, PointsFromTheKernelToTheOtherEngineOnlyWhereHitsAreMany) {
  REQUIRE_ROOT();
  REQUIRE_FILE("/usr/bin/python3.11");
  const Scratch scratch;
  const std::string python = scratch.copy("/usr/bin/python3.11");
  const auto messages = [&](const std::string& probe) {
    return run({tool("sdt-trace"), "-e", probe, "--count", "--", python, "-S", "-c",
                "for n in range(500000): str(n)"},
               {.env = {"PYTHONHOME=/usr"}})
        .err;
  };
  EXPECT_THAT(messages("a.out:PyObject_Str:entry"),
              testing::HasSubstr("--engine inprocess costs far less"));
  EXPECT_THAT(messages("a.out:Py_BytesMain:entry"), testing::Not(testing::HasSubstr("inprocess")));
}

}  // namespace
}  // namespace sdt::test
