#include "site/description.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/error.h"

namespace sdt::test {
namespace {

std::string fields_of(const Description& d) {
  if (d.is_marker) return fmt::format("{}|{}|{}", d.module, d.provider, d.name);
  return fmt::format("{}|{}|{}{}{}{}", d.module, d.function, d.entry ? "E" : "",
                     d.returns ? "R" : "", d.all_instructions ? "I" : "",
                     d.offset ? std::to_string(*d.offset) : "");
}

TEST(Description, ReadsEverySpelling) {
  const std::pair<const char*, const char*> cases[] = {
      {"shop:checkout", "|shop|checkout"},
      {"%shop:checkout", "|shop|checkout"},
      {"usdt:/srv/shop:shop:checkout", "/srv/shop|shop|checkout"},
      {"usdt:/srv/a:b/shop:shop:checkout(user:int32)", "/srv/a:b/shop|shop|checkout"},
      {"usdt:/srv/shop:checkout", "/srv/shop||checkout"},
      {"usdt:checkout", "|usdt|checkout"},
      {"pid7:start", "|pid7|start"},
      {"libc:malloc:entry", "libc|malloc|E"},
      {"libc:malloc:*", "libc|malloc|ER"},
      {"libc:malloc:", "libc|malloc|ERI"},
      {"libc:malloc:2e", "libc|malloc|46"},
      {"::return", "||R"},
      {"pid$target:libc:malloc:2e", "libc|malloc|46"},
      {"a.out:ns::Cart::add:entry", "a.out|ns::Cart::add|E"},
      {"a.out:ns::add(int, std::string):return", "a.out|ns::add(int, std::string)|R"},
      {"a.out:(anonymous namespace)::f():entry(a:str)", "a.out|(anonymous namespace)::f()|E"},
      {"uprobe:/bin/sh:main", "/bin/sh|main|E"},
      {"uprobe:libc:malloc+0x10", "libc|malloc|16"},
      {"uprobe:app:Cart::operator+", "app|Cart::operator+|E"},
      {"uretprobe:libc:malloc", "libc|malloc|R"}};
  for (const auto& [text, want] : cases)
    EXPECT_EQ(fields_of(parse_description(text)), want) << text;
}

TEST(Description, ReadsASignature) {
  const Description description = parse_description("python:line (file:str, , line : int32, n)");
  EXPECT_EQ(description.name, "line");
  EXPECT_EQ(description.signature,
            (Signature{{"file", parse_type("str")}, {}, {"line", parse_type("int32")}, {"n"}}));
}

TEST(Description, PointsAtTheFault) {
  const struct {
    const char* text;
    std::size_t column;
    const char* says;
  } cases[] = {{"", 0, "empty"},
               {"checkout", 8, "PROVIDER:NAME"},
               {"libc:malloc:exit", 12, "use entry, return"},
               {"libc:malloc:2*", 12, "an offset in hex"},
               {"a:b(x:string)", 6, "'string' is not a kind"},
               {"a:b(x, 2y)", 7, "'2y' is not an argument name"},
               {"a:b(x, x)", 7, "two arguments"},
               {"a:b(x:str", 3, "not closed"}};
  for (const auto& c : cases) {
    try {
      parse_description(c.text);
      ADD_FAILURE() << "accepted " << c.text;
    } catch (const UsageError& error) {
      EXPECT_EQ(error.diagnosis().column, c.column) << c.text;
      EXPECT_THAT(error.what(), testing::HasSubstr(c.says));
    }
  }
}

TEST(Description, TellsExactNamesFromAliases) {
  const auto match = [](const char* text, const char* provider, const char* name) {
    return match_marker(parse_description(text), provider, name);
  };
  EXPECT_EQ(match("py*:gc__st?rt", "python", "gc__start"), NameMatch::exact);
  EXPECT_EQ(match("python:gc-start", "python", "gc__start"), NameMatch::alias);
  EXPECT_EQ(match("sdt_python:gc__start", "python", "gc__start"), NameMatch::alias);
  EXPECT_EQ(match("sdt_python:x", "sdt_python", "x"), NameMatch::exact);
  EXPECT_EQ(match("python:gc_start", "python", "gc__start"), NameMatch::none);
}

TEST(Description, NamesAModuleWithOrWithoutItsEnding) {
  const auto covers = [](const std::string& module, const char* path, bool is_executable = false) {
    return matches_module(parse_description(module + ":f:entry"), path, is_executable);
  };
  for (const char* name : {"libstdc++", "libstdc++.so", "libstdc++.so.6", "libstd*", ""}) {
    EXPECT_TRUE(covers(name, "/lib/libstdc++.so.6.0.30")) << name;
  }
  EXPECT_FALSE(covers("libc", "/lib/libcrypt.so.1"));
  EXPECT_FALSE(covers("a.out", "/lib/libc.so.6"));
  EXPECT_TRUE(covers("a.out", "/srv/shop", true));
}

TEST(Signature, NeverReadsMoreThanTheOperandHolds) {
  const Argument word{
      .spec = "-4@%edi", .type = {Kind::integer, 4, true}, .location = Register{"di", 4}};
  Site site{.args = {word, word, word, word, word}};
  site.args[3].location = Constant{~0ULL};
  apply_signature(
      *parse_description("a:b(wide:int64, real:double, text:str, small:uint8)").signature, 8, site);
  EXPECT_EQ(site.args[0].type, word.type);
  EXPECT_TRUE(std::holds_alternative<Unavailable>(site.args[1].location));
  EXPECT_TRUE(std::holds_alternative<Unavailable>(site.args[2].location));
  EXPECT_TRUE(site.args[3].location == Location{Constant{255}});
  EXPECT_EQ(site.args[4].name, "arg5");
}

TEST(Signature, KeepsNamesDistinct) {
  Site site{.args = {{.name = "user"}, {.name = "id"}}};
  apply_signature({{"id"}}, 8, site);
  EXPECT_EQ(site.args[1].name, "id_2");
}

}  // namespace
}  // namespace sdt::test
