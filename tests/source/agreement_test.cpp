// Seeded programs and questions get the right answer from the kernel, in process, and from a
// recording of either.
#include <gmock/gmock.h>

#include <algorithm>

#include "source/random_questions.h"
#include "support/environment.h"
#include "support/scratch.h"

namespace sdt::test {
namespace {

constexpr int kQuestions = 12;

void expect_answers(const Result& result, const std::vector<RandomQuestion>& questions) {
  ASSERT_EQ(result.status, 0) << result.err;
  std::vector<std::vector<std::string>> answers(questions.size());
  for (const std::string& line : lines(result.out)) {
    const Json record = Json::parse(line);
    if (!record.contains("probe") || record["type"] == "skipped") continue;
    answers.at(record["question"].get<int>() - 1).push_back(comparable(line));
  }
  for (std::size_t i = 0; i < questions.size(); ++i) {
    if (questions[i].has_totals) std::sort(answers[i].begin(), answers[i].end());
    EXPECT_EQ(answers[i], questions[i].answer) << testing::PrintToString(questions[i].flags);
  }
}

class Sources : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (GetParam() == std::string("kernel")) REQUIRE_ROOT();
    REQUIRE_PROGRAM("gcc");
  }

  [[nodiscard]] std::string assemble(const std::string& assembly) const {
    std::string program = scratch_ / "program";
    output_of({"gcc", "-no-pie", "-include", source_path("fixtures/inprocess/marker.inc"), "-o",
               program, scratch_.write("program.S", assembly)});
    return program;
  }

  Scratch scratch_;
  const Command trace_{tool("sdt-trace"), "--engine", GetParam()};
};

TEST_P(Sources, AgreeOnRandomProgramsAndQuestions) {
  for (int seed = 1; seed <= (wants_full_matrix() ? 200 : 10) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const RandomMarkers markers(random);
    std::vector<RandomQuestion> questions;
    Command flags;
    while (questions.size() < kQuestions) {
      flags = flags + questions.emplace_back(random, markers.hits).flags + Command{"--and"};
    }
    const std::string recording = scratch_ / "hits.sdt";
    const std::string program = assemble(markers.assembly);
    expect_answers(run(trace_ + flags +
                       Command{"-e", "byhand:*", "--record", recording, "--signatures",
                               scratch_.write("byhand.d", markers.provider_file), "--", program}),
                   questions);
    output_of({"rm", program});
    flags.pop_back();
    SCOPED_TRACE("from the recording");
    expect_answers(run(Command{tool("sdt-trace"), "--from", recording} + flags), questions);
  }
}

TEST_P(Sources, ReadOperandExpressionsAsGdbDoes) {
  REQUIRE_PROGRAM("gdb");
  const std::vector<std::string> operands = {"-8@-($2+$3)",       "8@$6|$1",      "-8@~$0",
                                             "-4@0(%rsp,%eax,0)", "-8@$2+$3*$4",  "-8@($1<<$4)|$1",
                                             "-8@$17/$5",         "-8@%rcx-$100", "-4@8(%rsp)&$255",
                                             "-8@$6^$3",          "-8@$-9%$4",    "-4@(%rsp)+%rcx"};
  std::string specs;
  Command gdb = {"gdb", "-nx", "-batch", "-ex", "break -probe-stap expr", "-ex", "run"};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    specs += ", " + operands[i];
    gdb = gdb + Command{"-ex", "printf \"value %ld\\n\", $_probe_arg" + std::to_string(i)};
  }
  const std::string program = assemble(
      "#include <sys/sdt.h>\nfunction main\npush $0x1234\npush $9\nxor %eax, %eax\nmov $40, %ecx\n"
      "STAP_PROBE12(byhand, expr" +
      specs +
      ")\nadd $16, %rsp\nnop\nret\n.size main, . - main\n"
      ".section .note.GNU-stack, \"\", @progbits\n");
  Json by_gdb = Json::object();
  for (const std::string& line : lines(output_of(gdb + Command{program}))) {
    if (!line.starts_with("value ")) continue;
    by_gdb["arg" + std::to_string(by_gdb.size() + 1)] = std::stol(line.substr(6));
  }
  ASSERT_EQ(by_gdb.size(), operands.size());
  const auto output = lines(output_of(trace_ + Command{"--json", "--", program}));
  EXPECT_EQ(Json::parse(output.back())["args"], by_gdb);
}

INSTANTIATE_TEST_SUITE_P(Each, Sources, testing::Values("kernel", "inprocess"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace sdt::test
