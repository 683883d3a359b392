// What does not fit is counted under its true cause, and alike by both engines.
#include "source/kernel/tracing.h"

namespace sdt::test {
namespace {

class KernelLimits : public KernelTest {
 protected:
  Result trace_with(const std::string& engine, const Command& flags) const {
    Result result =
        run(Command{tool("sdt-trace"), "--engine", engine, "--json", "-o", scratch_ / "out.json"} +
            flags);
    EXPECT_EQ(result.status, 0) << result;
    return result;
  }

  [[nodiscard]] std::uint64_t lost(const std::string& reason) const {
    std::uint64_t count = 0;
    for (const std::string& line : records("lost")) {
      if (member(line, "reason") == reason) count += std::stoull(member(line, "count"));
    }
    return count;
  }

  std::string bulk_ = copy("kernel/bulk");
};

// 32 MB are 1,024 such keys. A slow tracer may lose some to its buffer, and then others get in.
TEST_F(KernelLimits, LongKeysFillTheTableAt32Megabytes) {
  const std::pair<const char*, Command> answers[] = {{"count", {"--count"}},
                                                     {"hist", {"--hist", "value"}}};
  for (const char* engine : {"kernel", "inprocess"}) {
    for (const auto& [type, flags] : answers) {
      trace_with(engine, flags + Command{"-e", "bulk:key", "--by", "text", "--string-size", "32768",
                                         "--", bulk_, "keys", "1500", "32768"});
      const Texts rows = records(type);
      std::uint64_t hits = lost("table_full") + lost("buffer_full");
      for (const std::string& row : rows) hits += std::stoull(member(row, "count"));
      EXPECT_EQ(hits, 3000U) << engine << " " << type;
      EXPECT_TRUE(rows.size() == 1024 || (rows.size() < 1024 && lost("buffer_full") > 0))
          << engine << " " << type << " " << rows.size();
    }
  }
}

TEST_F(KernelLimits, NestingTooDeepIsStartsFull) {
  trace({"-e", "bulk:enter", "--latency", "bulk:leave", "--count", "--", bulk_, "nest", "4100"});
  EXPECT_EQ(lost("starts_full"), 4U);
  EXPECT_EQ(lost("unended"), 0U);
}

TEST_F(KernelLimits, OfTooManyArgumentsTheFirstAreReadWithAWarning) {
  const Result result = trace({"-e", "bulk:too_many", "--", bulk_, "many", "0"});
  std::string first = "bulk:too_many";
  for (int i = 0; i < 64; ++i) first += " " + std::to_string(i % 8 + 1);
  EXPECT_EQ(events(), Texts{first});
  EXPECT_TRUE(contains(result.err, "only the first 64 arguments")) << result;
}

TEST_F(KernelLimits, ASiteThatNeedsTooManyValuesIsSkippedAndNamed) {
  const Result result = trace({"--stack", "--", bulk_, "many", "0"});
  EXPECT_EQ(member(records("skipped").at(0), "probe"), "bulk:too_many");
  EXPECT_TRUE(contains(result.err, "more than 64 values")) << result;
}

TEST_F(KernelLimits, StringsThatALaterFileHasNoRoomForAreWarnedOf) {
  const auto warns = [&](const char* size) {
    const Result result = trace({"--wait", "-e", "bulk:wide", "--", "env", bulk_, "wide", size});
    EXPECT_EQ(records("event").size(), 1U);
    return contains(result.err, "cut short of --string-size");
  };
  EXPECT_TRUE(warns("4000"));
  EXPECT_FALSE(warns("2000"));
}

TEST_F(KernelLimits, ATestThatNeedsTheRestOfACutStringIsCounted) {
  // The string is 00000000xxxx, of which 00000000x is kept.
  const std::pair<const char*, bool> cases[] = {{"text == '00000000xxxx'", true},
                                                {"text == '00000000x'", false},
                                                {"text == '1000000000000'", false},
                                                {"text ~ '0*y'", true},
                                                {"text ~ '0*x'", true},
                                                {"text ~ '1*x'", false},
                                                {"text ~ '0*0x*'", false},
                                                {"text ~ '00000000xx*'", true},
                                                {"text ~ '000*'", false}};
  for (const char* engine : {"kernel", "inprocess"}) {
    for (const auto& [filter, is_doubtful] : cases) {
      trace_with(engine, {"-e", "bulk:key", "--string-size", "9", "--where", filter, "--", bulk_,
                          "keys", "1", "12"});
      EXPECT_EQ(lost("cut_strings"), is_doubtful ? 2U : 0U) << engine << " " << filter;
    }
  }
}

}  // namespace
}  // namespace sdt::test
