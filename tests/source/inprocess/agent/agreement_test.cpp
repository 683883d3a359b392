// Corners in which the two engines must give the same answer, though each works it out by itself.
#include "agent_fixture.h"

namespace sdt::test {
namespace {

class Agreement : public AgentFixture, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    engine_ = GetParam();
    if (engine_ == "kernel") REQUIRE_ROOT();
  }
};

TEST_P(Agreement, OnStringsWithALength) {
  // In the order of fixtures/agent/lengths.S. Eight bytes are kept; "..." marks a cut string.
  const struct {
    const char* why;
    const char* text;
  } cases[] = {{"a low byte", "ab"},
               {"%ah", "abcd"},
               {"huge", "abcdefgh..."},
               {"the greatest", "abcdefgh..."},
               {"negative", nullptr},
               {"negative, of 32 bits", nullptr},
               {"negative, of 8 bits", nullptr},
               {"255", "abcdefgh..."},
               {"zero", ""},
               {"zero, with a bad pointer", ""},
               {"a constant", "abcdef"},
               {"a negative constant", nullptr},
               {"the constant zero", ""},
               {"in memory", "abc"},
               {"negative, in memory", nullptr},
               {"in a variable", "abcde"},
               {"in unreadable memory", nullptr},
               {"in a vector register", nullptr},
               {"behind a 32-bit base", "abc"},
               {"behind a 32-bit base and index", "abcde"},
               {"behind a 32-bit index alone", "abcde"},
               {"wider than its 32-bit register", "a"},
               {"wider than its 8-bit register", "ab"},
               {"up to the end of the memory", "12345678"},
               {"past that end, but cut before it", "12345678..."},
               {"a bad pointer", nullptr},
               {"a constant pointer", "ab"}};
  const std::string provider =
      scratch_.write("byhand.d",
                     "provider byhand { probe text(long n, char *s, long s_len);"
                     "probe unsigned_text(long n, char *s, unsigned long s_len); };");
  const Result result =
      trace({"--signatures", provider, "--string-size", "8"}, {copy("agent/agent_lengths")});
  std::vector<Json> events = answer("event");
  ASSERT_EQ(events.size(), std::size(cases)) << result;
  for (Json& event : events) {
    const auto& c = cases[event["args"]["n"].get<int>() - 1];
    Json text = event["args"]["s"];
    if (event.contains("truncated")) text = text.get<std::string>() + "...";
    EXPECT_EQ(text, c.text != nullptr ? Json(c.text) : Json()) << c.why;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Agreement, testing::Values("kernel", "inprocess"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace sdt::test
