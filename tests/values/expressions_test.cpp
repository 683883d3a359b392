// Expressions over the values of C and C++ programs.
#include "values/reading.h"

namespace sdt::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

const std::vector<Reading> kOfRequest = {
    {"req->id", "7"},
    {"req->user.name", R"("ada")"},
    {"req->user.tag", R"("abcd")"},  // it has no NUL
    {"req->user.level", "5"},
    {"req->user.debt", "-200"},
    {"req->next->id", "8"},
    {"req->next->next->id", "null"},
    {"req->prices[1][2]", "60"},
    {"req->prices[0][limit-6]", "2"},
    {"req->prices[0][limit]", "null"},
    {"req->ratio", "0.5"},
    {"req->cents", "258"},
    {"req->raw[1]", "1"},
    {"bytes(req->raw, 3)", R"("020100")"},
    {"str(req->user.name, 2)", R"("ad")"},
    {"len(req->user.name)", "3"},
    {"symbol(req->handler)", R"("handle")"},
    {"config.depth * limit - 30", "-9"},
    {"req->id / (limit - 7)", "null"},
    {"config.motto", R"("steady")"},
    {"per_thread", "-9"},
    {"comm", R"("clerk")"},
    {"*(int32*)(arg1+4)", "4"},
    {"str(*(arg1+8))", R"("ada")"},
    {"((struct request*)arg1)->user.name", R"("ada")"},
};

TEST_F(Values, OfCAreReadAtEntriesAndAtMarkersByEitherEngine) {
  for (const Command& compiler : kCompilersOfC) {
    SCOPED_TRACE(join(compiler, " "));
    build(compiler, "orders.c");
    expect_readings({"-e", "app:handle:entry"}, kOfRequest);
    if (compiler[1] == "-O2") expect_readings({"-e", "orders:handle"}, kOfRequest);
  }
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < 24; ++i) shown.push_back(kOfRequest[i].expression);
  for (std::size_t from : {0, 12}) {
    const Command flags = {"-e", "orders:handle", "--json", "--show",
                           join({shown.begin() + from, shown.begin() + from + 12}, ",")};
    EXPECT_EQ(members(ask(flags + Command{"--engine", "inprocess"}).out, "event", "/args"),
              members(ask(flags + Command{"--engine", "kernel"}).out, "event", "/args"));
  }
}

TEST_F(Values, ThatCannotBeReadNameTheStepThatFailed) {
  build({"gcc", "-O2"}, "orders.c");
  const TracedApp traced = trace({"-e", "app:handle:entry", "--show", "n=req->next->next->id"});
  ASSERT_EQ(traced.events.size(), 2U);
  EXPECT_THAT(traced.events[0]["unavailable"]["n"], HasSubstr("req->next->next "));
  EXPECT_THAT(traced.events[1]["unavailable"]["n"], HasSubstr("req->next "));
}

TEST_F(Values, ServeInFiltersKeysSumsAndContext) {
  build({"gcc", "-O2"}, "orders.c");
  const auto shown = [&](const Command& flags) { return trace(flags).values(); };
  const auto ids = [&](const std::string& filter) {
    return shown({"-e", "app:handle:entry", "--where", filter, "--show", "id=req->id"});
  };
  EXPECT_THAT(ids("req->state == GONE"), ElementsAre("id=8"));
  EXPECT_THAT(ids("req->id > limit"), ElementsAre("id=8"));
  EXPECT_THAT(ids("req->user.name ~ 'a*' && !(req->cents & 1)"), ElementsAre("id=7"));
  EXPECT_THAT(shown({"-e", "orders:query", "--where", "sql == again", "--show", "n=len(sql)"}),
              ElementsAre("n=46"));
  EXPECT_THAT(
      shown({"-e", "app:fill:return", "--show", "data=bytes(entry.buffer, retval),n=*entry.count"}),
      ElementsAre(R"(data="610062" n=3)"));
  EXPECT_THAT(shown({"-e", "app:pass:entry", "--during", "app:total:entry", "--where",
                     "value == 1022", "--show", "who=during.req->user.name"}),
              ElementsAre(R"(who="ada")"));
  const auto rows = [&](const Command& flags, const std::string& member) {
    return members(ask(flags + Command{"--json"}).out, "count", member);
  };
  EXPECT_EQ(rows({"-e", "app:query:entry", "--by", "q=shape(sql)"}, "/by/q"),
            R"(["select * from t1 where id = ? and name = ?"])");
  EXPECT_EQ(rows({"-e", "app:handle:entry", "--sum", "req->id * limit"}, "/sum"), "[65]");
}

TEST_F(Values, ThatAreStructuresShowTheirMembersAndEnumsTheirNames) {
  build({"gcc", "-O2"}, "orders.c");
  EXPECT_THAT(ask({"-e", "app:handle:entry", "--show", "req->user,req->state"}).out,
              HasSubstr(R"(req->user.name="ada" req->user.tag="abcd" req->user.level=5 )"
                        "req->user.debt=-200 req->state=BUSY\n"));
  const TracedApp traced = trace({"-e", "app:handle:entry", "--show", "s=req->state"});
  EXPECT_THAT(traced.values(), ElementsAre("s=4", "s=-1"));
  EXPECT_EQ(traced.events.at(1)["named"].dump(), R"({"s":"GONE"})");
}

TEST_F(Values, AreKeptInRecordings) {
  build({"gcc", "-O2"}, "orders.c");
  const std::string recording = scratch_ / "kept.sdt";
  ASSERT_EQ(ask({"-e", "app:handle:entry", "--show", "req->id,req->state,who=req->user.name",
                 "--record", recording})
                .status,
            0);
  const Command replay = {tool("sdt-trace"), "--from", recording};
  EXPECT_THAT(run(replay + Command{"--where", "req->state == BUSY", "--show", "who,req->id+1"}).out,
              testing::EndsWith("who=\"ada\" req->id+1=8\n"));
  const Result lacking = run(replay + Command{"--by", "req->ratio"});
  EXPECT_NE(lacking.status, 0);
  EXPECT_THAT(lacking.err, HasSubstr("--show"));
}

TEST_F(Values, ThatAreMisspeltGetACaretAndWhatExists) {
  build({"gcc", "-O2"}, "orders.c");
  const struct {
    std::string expression;
    const char* message;
  } cases[] = {
      {"req->user.nam", "did you mean name? It has name, tag, level, debt"},
      {"req->user.nam", "req->user.nam\n            ^"},
      {"limit->id", "'limit' has type int, and this needs a structure"},
      {"req->prices[2][0]", "has 2 elements"},
      {"(struct nothing*)req", "no type 'struct nothing'"},
      {"strlen(req)", "there are str(P)"},
      {"req->id +", "^"},
      {std::string(40, '(') + "req" + std::string(40, ')'), "32"},
      {"req" + std::string(1100, 'q'), "1024"},
  };
  for (const auto& [expression, message] : cases) {
    const Result result = ask({"-e", "app:handle:entry", "--show", expression});
    EXPECT_EQ(result.status, 2) << expression;
    EXPECT_THAT(result.err, HasSubstr(message));
  }
}

TEST_F(Values, OfTheCxxLibrariesAreRecognised) {
  REQUIRE_FILE("/usr/include/c++/v1/string");
  const Command compilers[] = {{"g++", "-O2"},
                               {"g++", "-O0"},
                               {"clang++", "-O2", "-fstandalone-debug"},
                               {"clang++", "-O2", "-fstandalone-debug", "-stdlib=libc++"}};
  for (const Command& compiler : compilers) {
    SCOPED_TRACE(join(compiler, " "));
    build(compiler + Command{"-std=c++20"}, "carts.cpp");
    expect_readings({"-e", "app:shop::Cart::add:entry"},
                    {{"str(owner)", R"("ada")"},
                     {"str(note)", R"("fragile")"},
                     {"this->served", "2"},
                     {"this->label", R"("basket")"},
                     {"this->items.size()", "2"},
                     {"this->items[0].name", R"("tea")"},
                     {"this->items[1].name", R"("a name that is too long to be held inline")"},
                     {"this->items[2].price", "null"},
                     {"this->best->price", "9"},
                     {"this->shared->price", "null"},
                     {"this->discount", "15"},
                     {"this->coupon", "null"},
                     {"this->views", "-4"},
                     {"shop::Cart::limit", "12"}});
    // Released scripts go on getting the address and the number.
    const Json event = trace({"-e", "app:shop::Cart::add:entry"}).events.at(0);
    EXPECT_THAT(event["args"]["owner"], testing::StartsWith("0x"));
    EXPECT_EQ(event["args"]["state"], 200);
    EXPECT_EQ(event["named"].dump(), R"({"owner":"ada","state":"busy"})");
  }
}

TEST_F(Values, InFloatingPointRegistersAreReadInProcess) {
  REQUIRE_FILE("/usr/include/x86_64-linux-gnu/sys/sdt.h");
  build_app(scratch_, {"gcc", "-O2"}, "app.c", R"(
    #define STAP_SDT_ARG_CONSTRAINT x
    #include <sys/sdt.h>
    int main(int argc) { STAP_PROBE2(app, ratio, argc / 8.0, argc * -1.5f); return 0; })");
  const Command flags = {"-e", "app:ratio", "--json", "--engine"};
  EXPECT_EQ(members(ask(flags + Command{"inprocess"}).out, "event", "/args"),
            R"([{"arg1":0.125,"arg2":-1.5}])");
  EXPECT_THAT(members(ask(flags + Command{"kernel"}).out, "event", "/unavailable/arg1"),
              HasSubstr("the in-process engine can"));
}

TEST_F(Values, AreListedWithTheirTypes) {
  build({"gcc", "-O2"}, "orders.c");
  const Command list = {tool("sdt-list"), "--values", "-e", ":handle:entry", scratch_ / "app"};
  EXPECT_THAT(output_of(list + Command{"--table"}),
              AllOf(testing::ContainsRegex(R"(req->user\.name +const char \*)"),
                    testing::ContainsRegex("calls +int")));
  // Whatever is listed can be asked for.
  const Json values = Json::parse(output_of(list))["files"][0]["probes"][0]["values"];
  EXPECT_GT(values.size(), 15U);
  for (const Json& value : values) {
    EXPECT_EQ(trace({"-e", "app:handle:entry", "--show", value["name"]}).events.size(), 2U);
  }
}

}  // namespace
}  // namespace sdt::test
