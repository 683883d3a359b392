// Signatures, provider files and built-in names, as the commands apply them.
#include "building.h"
#include "commands/markers/listing.h"

namespace sdt::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kHotel = R"(
  struct stay { long from, to, room; };
  int book(const void* guest, double rate, int nights) { return nights; }
  struct stay plan(int nights) { return (struct stay){nights}; }
  void leave(int room) {}
  int main() { book("walnut", 0.5, -8); plan(3); leave(4); })";

class Declarations : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_ROOT();
    REQUIRE_PROGRAM("gcc");
  }

  TracedApp trace_with(const std::string& file, const std::string& probe) {
    return trace_app(scratch_, {"--signatures", scratch_.write("app.d", file), "-e", probe});
  }

  Scratch scratch_;
};

TEST_F(Declarations, AFileNamesTheArgumentsOfFunctionsWithAndWithoutDwarf) {
  const std::string prototype = "extern int book(const char *who, double price, int n);";
  const std::string provider = "provider app { probe book(char *who, double price, int n); };";
  const std::string entry = R"(who="walnut" price=null n=-8)";
  for (const char* level : {"-g0", "-g"}) {
    SCOPED_TRACE(level);
    build_app(scratch_, {"gcc", level}, "app.c", kHotel);
    EXPECT_THAT(trace_with(prototype, "app:book:*").values(), ElementsAre(entry, "retval=-8"));
    EXPECT_THAT(trace_with(provider, "app:book:entry").values(), ElementsAre(entry));
    EXPECT_THAT(trace_with(prototype, "app:book:entry(mine:ptr)").values(),
                ElementsAre(testing::StartsWith("mine=\"0x")));
  }
  const TracedApp misfit = trace_with("void leave(int room, int key);", "app:leave:entry");
  EXPECT_THAT(misfit.values(), ElementsAre("room=4"));
  EXPECT_THAT(misfit.warnings(), ElementsAre(HasSubstr("not used")));
}

TEST_F(Declarations, WhatAFileLeavesOpenIsNotGuessed) {
  build_app(scratch_, {"gcc"}, "app.c", kHotel);
  const std::string file = "struct stay plan(int nights); void leave(int room);";
  EXPECT_THAT(trace_with(file, "app:plan:entry").values(), ElementsAre("nights=null"));
  const TracedApp left = trace_with(file, "app:leave:*");
  EXPECT_THAT(left.values(), ElementsAre("room=4", ""));
  EXPECT_THAT(left.warnings(), IsEmpty());
  EXPECT_THAT(trace_with(file, "app:book:entry").warnings(),
              ElementsAre(HasSubstr("neither DWARF nor --signatures")));
}

TEST_F(Declarations, ASignatureWithoutDwarfFollowsTheConvention) {
  build_app(scratch_, {"gcc"}, "app.c", kHotel);
  EXPECT_EQ(
      listed_places(list_app(scratch_, ":book:entry(a:int32, b:double, c, d, e, f, g, h:int16)")),
      "a=-4@%rdi b= c=-8@%rsi d=-8@%rdx e=-8@%rcx f=-8@%r8 g=-8@%r9 h=-2@8(%rsp)");
}

TEST_F(Declarations, OnlyTheNameMeantForTheResultGetsIt) {
  build_app(scratch_, {"gcc"}, "app.c", kHotel);
  const struct {
    const char* signature;
    const char* values;
    bool warns;
  } cases[] = {{"(n:int32)", "n=-8", false},
               {"(offset, n:int32)", "n=-8", false},
               {"(retval:int32, buf:str)", "retval=-8", true},
               {"(buf:str, retval:int32)", "retval=-8", true},
               {"(guest:str, nights:int32)", "retval=4294967288", true}};
  for (const auto& [signature, values, warns] : cases) {
    const TracedApp traced =
        trace_app(scratch_, {"-e", std::string("app:book:return") + signature});
    EXPECT_THAT(traced.values(), ElementsAre(values)) << signature;
    EXPECT_EQ(traced.result.err.find("has only offset and retval") != std::string::npos, warns)
        << signature;
  }
}

TEST_F(Declarations, NamesForWhatASiteLacksShowNoValue) {
  build_app(scratch_, {"gcc", "-g"}, "app.c", kHotel);
  const TracedApp traced = trace_app(
      scratch_, {"-e", "app:leave:entry(room, key)", "-e", "app:leave:return(retval:int32)"});
  ASSERT_THAT(traced.values(), ElementsAre("room=4 key=null", "retval=null"));
  EXPECT_THAT(traced.events[0]["unavailable"]["key"], HasSubstr("more arguments than"));
  EXPECT_THAT(traced.events[1]["unavailable"]["retval"], HasSubstr("returns nothing"));
}

class DeclaredMarkers : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_PROGRAM("gcc");
    REQUIRE_FILE("/usr/include/x86_64-linux-gnu/sys/sdt.h");
    app_ = build_app(
        scratch_, {"gcc"}, "app.c",
        "#include <sys/sdt.h>\n"
        "int main(int n, char** words) { STAP_PROBE3(python, line, *words, *words, n); }");
  }

  Scratch scratch_;
  std::string app_;
};

TEST_F(DeclaredMarkers, AreListedWithTheirBuiltInNamesBesideThoseOfTheNote) {
  const json first = listed_markers({app_})[0]["args"][0];
  EXPECT_EQ(first["name"], "arg1");
  EXPECT_EQ(first["type"], "uint64");
  EXPECT_EQ(first["built_in"], json({{"name", "file"}, {"type", "str"}}));
  EXPECT_THAT(output_of({tool("sdt-list"), "--table", app_}),
              HasSubstr("file:str, func:str, line:int32"));
  EXPECT_THAT(output_of({tool("sdt-list"), "--table", "-e", "python:line(mine)", app_}),
              HasSubstr("mine:uint64, func:uint64"));
  REQUIRE_FILE(kJsonSchemaModule);
  expect_valid(output_of({tool("sdt-list"), app_}), "sdt-list");
}

TEST_F(DeclaredMarkers, WarnOfASignatureThatIsTooLong) {
  EXPECT_THAT(listed_markers({"-e", "python:line(a, b, c, d)", app_})[0]["warnings"],
              Contains("its signature names 4 arguments, and it has only 3"));
}

}  // namespace
}  // namespace sdt::test
