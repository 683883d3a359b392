// Go and Rust as they are shipped, and strings that come with a length.
#include "values/reading.h"

namespace sdt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Services : public Values {
 protected:
  // The fixtures sleep for a millisecond for each byte of the path.
  void expect_latency_by_path(const std::string& entry) const {
    const std::string out = ask({"-e", entry, "--latency", "return", "--by", "path", "--json"}).out;
    EXPECT_EQ(members(out, "hist", "/by/path"), R"(["/a","/longer/path"])");
    const Json least = Json::parse(members(out, "hist", "/min"));
    EXPECT_GE(least.at(0), 2'000'000);
    EXPECT_GE(least.at(1), 12'000'000);
  }
};

TEST_F(Services, InGo) {
  REQUIRE_PROGRAM("go");
  is_go_ = true;
  const auto build_go = [&](const std::string& linker_flags) {
    output_of({"go", "build", "-ldflags=" + linker_flags, "-o", scratch_ / "app",
               source_path("fixtures/values/service.go")},
              {.env = {"GOCACHE=" + scratch_ / "cache", "CGO_ENABLED=0"}});
  };
  build_go("");
  expect_readings({"-e", "app:main.serve:entry"}, {{"path", R"("/a")"},
                                                   {"req.Path", R"("/a?")"},
                                                   {"req.Sizes[2]", "7"},
                                                   {"len(sizes)", "2"},
                                                   {"sizes[0]", "6"},
                                                   {"pair[0]", "-3"},
                                                   {"tries", "-2"},
                                                   {"main.served", "0"}});
  expect_readings({"-e", "app:main.serve:return"}, {{"retval", R"("/a0")"}});
  expect_latency_by_path("app:main.serve:entry");

  build_go("-s -w");
  expect_latency_by_path("app:main.serve:entry(path:str)");
  EXPECT_THAT(ask({"-e", "app:main.serve:entry", "--count", "--stack"}).out,
              HasSubstr(";main.serve 3"));
}

TEST_F(Services, InRust) {
  REQUIRE_PROGRAM("rustc");
  for (const Command& flags : {Command{}, Command{"-O", "-Csymbol-mangling-version=v0"}}) {
    SCOPED_TRACE(join(flags, " "));
    output_of(Command{"rustc", "-g", "--crate-name=app", "-o", scratch_ / "app",
                      source_path("fixtures/values/service.rs")} +
              flags);
    expect_readings({"-e", "app:app::web::serve:entry"}, {{"path", R"("/a")"},
                                                          {"req.path", R"("/a?")"},
                                                          {"req.sizes[2]", "7"},
                                                          {"len(sizes)", "2"},
                                                          {"sizes[1]", "7"},
                                                          {"tries", "-2"}});
    expect_latency_by_path("app:app::web::serve:entry");
    EXPECT_THAT(ask({"-e", "app:app::web::serve:entry", "--stack"}).out, HasSubstr(" app::main"));
  }
}

TEST_F(Values, StringsEndAtTheLengthThatFollowsThem) {
  build_app(scratch_, {"gcc", "-O2"}, "app.c", R"(
    __attribute__((noipa)) void put(const char* word, long size) {}
    int main() { put("onetwo", 3); put("two", 0); })");
  EXPECT_THAT(trace({"-e", "app:put:entry(word:str, word_len)", "--show", "word"}).values(),
              ElementsAre(R"(word="one")", R"(word="")"));
}

}  // namespace
}  // namespace sdt::test
