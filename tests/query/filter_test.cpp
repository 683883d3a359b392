#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <limits>
#include <random>

#include "query/made_up_sites.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

bool lets_pass(const std::string& filter, const std::string& type, const Value& value) {
  MadeUpRun run({.filter = parse_filter(filter)}, {made_up_marker("probe", {{"x", type}})});
  run.hit(0, {value});
  return !run.matches.empty();
}

TEST(Filter, ComparesEachTypeExactly) {
  constexpr auto kLeast = std::numeric_limits<std::int64_t>::min();
  const Value tenth_as_float{.bits = std::bit_cast<std::uint32_t>(0.1F)};
  const Value cut{.text = "abc", .state = Value::State::cut};
  const Value unreadable{.state = Value::State::unreadable};
  const struct {
    const char* why;
    const char* filter;
    const char* type;
    Value value;
    bool passes;
  } cases[] = {
      {"signed", "x < 0", "int32", number(-1), true},
      {"the same bits unsigned", "x < 0", "uint64", number(-1), false},
      {"a negative literal never wraps", "x == -1", "uint64", number(-1), false},
      {"every unsigned is above it", "x > -1", "uint64", number(0), true},
      {"beyond a double's digits", "x == 18446744073709551615", "uint64", number(-1), true},
      {"one less", "x == 18446744073709551614", "uint64", number(-1), false},
      {"the least int64", "x <= -9223372036854775808", "int64", number(kLeast), true},
      {"nothing is below it", "x < -9223372036854775808", "int64", number(kLeast), false},
      {"beyond the type", "x < 1e30", "int64", number(5), true},
      {"a fraction, below", "x > 2.5", "int32", number(2), false},
      {"a fraction, above", "x >= 2.5", "int32", number(3), true},
      {"no integer equals it", "x != 2.5", "int32", number(2), true},
      {"hex", "x == 0x1f", "ptr", number(31), true},
      {"a leading zero is not octal", "x == 010", "int32", number(10), true},
      {"mirrored", "5 < x", "int32", number(6), true},
      {"time unit", "x == 0.1ms", "uint64", number(100000), true},
      {"size unit", "x == 4KiB", "uint64", number(4096), true},
      {"bits", "x & 0x6", "int32", number(4), true},
      {"other bits", "x & 0x6", "int32", number(9), false},
      {"bare number", "x", "int32", number(0), false},
      {"true is any but zero", "x == true", "bool", number(2), true},
      {"negative doubles", "x < -1.5", "double", real(-2), true},
      {"their order", "x < -1.5", "double", real(-1), false},
      {"both zeros", "x == 0", "double", real(-0.0), true},
      {"a float's own rounding", "x == 0.1", "float", tenth_as_float, true},
      {"NaN is not greater", "x > 0", "double", real(NAN), false},
      {"NaN differs", "x != 0", "double", real(NAN), true},
      {"infinity", "x > 1e300", "double", real(INFINITY), true},
      {"equal has no wildcards", "x == 'a*'", "str", text("ab"), false},
      {"prefix", "x ~ \"/api/*\"", "str", text("/api/v1"), true},
      {"a pattern covers all", "x ~ 'api'", "str", text("/api/"), false},
      {"glob", "x ~ '*a?i*'", "str", text("/api/"), true},
      {"negated glob", "x !~ '*.c'", "str", text("a.h"), true},
      {"escapes", R"(x == "\"\x41\n")", "str", text("\"A\n"), true},
      {"bare string", "!x", "str", text(""), true},
      {"a cut string is longer", "x == 'abc'", "str", cut, false},
      {"but has its prefix", "x ~ 'ab*'", "str", cut, true},
      {"unreadable", "x != 1", "int32", unreadable, false},
      {"by position", "arg1 == 7", "int32", number(7), true},
      {"the probe's name", "probe ~ 'made:*' and not tid == 2", "int32", number(0), true},
  };
  for (const auto& c : cases) EXPECT_EQ(lets_pass(c.filter, c.type, c.value), c.passes) << c.why;
}

struct RandomFilter {
  std::string text;
  std::function<bool(unsigned)> truth;
  int precedence = 2;
};

RandomFilter random_filter(std::mt19937& random, int depth) {
  const unsigned choice = depth == 0 ? 0 : random() % 4;
  if (choice == 0) {
    const unsigned bit = 1U << random() % 4;
    return {"x & " + std::to_string(bit), [bit](unsigned x) { return (x & bit) != 0; }};
  }
  const int precedence = 3 - static_cast<int>(choice);
  const auto operand = [&] {
    RandomFilter inner = random_filter(random, depth - 1);
    if (inner.precedence < precedence) inner.text = "(" + inner.text + ")";
    return inner;
  };
  const RandomFilter a = operand();
  if (choice == 1) return {"!" + a.text, [a](unsigned x) { return !a.truth(x); }};
  const RandomFilter b = operand();
  const auto truth = [a, b, choice](unsigned x) {
    return choice == 2 ? a.truth(x) && b.truth(x) : a.truth(x) || b.truth(x);
  };
  return {a.text + (choice == 2 ? " && " : " || ") + b.text, truth, precedence};
}

TEST(Filter, BranchesAgreeWithTheExpressionAndLeadForward) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const RandomFilter filter = random_filter(random, 5);
    MadeUpRun run({.filter = parse_filter(filter.text)},
                  {made_up_marker("probe", {{"x", "uint8"}})});
    const auto& branches = run.planner.question({}).filter.branches;
    for (std::size_t i = 0; i < branches.size(); ++i) {
      ASSERT_GT(std::min(branches[i].on_true, branches[i].on_false), i) << filter.text;
    }
    std::vector<MadeUpRun::Match> wanted;
    for (unsigned x = 0; x < 16; ++x) {
      run.hit(0, {number(x)});
      if (filter.truth(x)) wanted.push_back({x});
    }
    ASSERT_EQ(run.matches, wanted) << filter.text;
  }
}

TEST(Filter, PointsAtWhatIsWrong) {
  std::string many = "x";
  for (std::size_t i = 0; i < kMaxTests; ++i) many += "||x";
  const struct {
    std::string filter;
    std::size_t column;
    const char* message;
  } cases[] = {
      {"", 0, "expected a test"},
      {"x >", 3, "expected a value"},
      {"x > 1 &&", 8, "expected a test"},
      {"(x > 1", 6, "expected ')'"},
      {"x > 1)", 5, "unexpected ')'"},
      {"x > 1 y", 6, "&& or ||"},
      {"1 < 2", 4, "expected a name"},
      {"x > 10sec", 6, "'sec' is not a unit"},
      {"x > 1e999", 4, "too large"},
      {"x ~ /api/*", 4, "quotes"},
      {"x ~ 5", 4, "needs a pattern"},
      {"x =~ 'a'", 2, "no regular expressions"},
      {"x < 'a'", 4, "needs a number"},
      {"x & 1.5", 4, "mask"},
      {"x == 'a", 5, "never ends"},
      {"x == 'a\\", 7, "unknown escape"},
      {"x == '" + std::string(257, 'a') + "'", 5, "longer than 256"},
      {std::string(1000, '('), 65, "nested"},
      {many, many.size() - 1, "more than 32 tests"},
  };
  for (const auto& c : cases) {
    try {
      parse_filter(c.filter);
      ADD_FAILURE() << "accepted: " << c.filter;
    } catch (const UsageError& error) {
      EXPECT_THAT(error.what(), HasSubstr(c.message)) << c.filter;
      EXPECT_EQ(error.diagnosis().column, c.column) << c.filter;
    }
  }
}

std::string name_fault(const std::string& filter) {
  MadeUpRun run({.filter = parse_filter(filter)},
                {made_up_marker("request", {{"path", "str"}, {"bytes", "uint64"}}),
                 made_up_marker("tick", {})});
  try {
    run.planner.confirm("made");
    return "";
  } catch (const UsageError& error) {
    return error.what();
  }
}

TEST(Filter, NeedsEachNameToFitSomeSite) {
  EXPECT_EQ(name_fault("bytes > 1 && path == 'a' && pid > 0"), "");
  EXPECT_THAT(name_fault("byte > 1"), HasSubstr("did you mean bytes?"));
  EXPECT_THAT(name_fault("arg3 > 1"), HasSubstr("made:request(path:str, bytes:uint64)"));
  EXPECT_THAT(name_fault("path > 1"), HasSubstr("has type str, and this needs a number"));
  EXPECT_THAT(name_fault("bytes ~ 'a'"), HasSubstr("this needs a string"));
  EXPECT_THAT(name_fault("duration > 1"), HasSubstr("--latency"));
}

}  // namespace
}  // namespace sdt::test
