// Every type of argument has the right declaration and value, on every processor.
#include <gmock/gmock.h>

#include "provider/observe.h"
#include "provider/toolchains.h"
#include "support/environment.h"

namespace sdt::test {
namespace {

using testing::ElementsAreArray;
using testing::IsSupersetOf;

struct Build {
  Target target;
  bool is_clang = false;
  std::string level;
};

// By default each target meets both compilers, one optimising and one not.
std::vector<Build> builds(bool is_cpp) {
  std::vector<Build> all;
  bool flip = is_cpp;
  for (const auto& target : tested_targets()) {
    if (is_cpp && !target.has_cpp) continue;
    flip = !flip;
    for (const bool is_clang : {false, true}) {
      for (const bool optimises : {false, true}) {
        const bool is_sampled = target.triple.empty() || (is_clang == flip) == optimises;
        if (is_sampled || wants_full_matrix())
          all.push_back({target, is_clang, optimises ? "-O2" : "-O0"});
      }
    }
  }
  return all;
}

std::string build_name(const testing::TestParamInfo<Build>& info) {
  return info.param.target.name + (info.param.is_clang ? "_clang_" : "_gcc_") +
         info.param.level.substr(1);
}

std::ostream& operator<<(std::ostream& stream, const Build& build) {
  return stream << build.target.name;
}

class Values : public testing::TestWithParam<Build> {
 protected:
  void SetUp() override {
    REQUIRE_PROGRAM("gdb-multiarch");
    REQUIRE_PROGRAM("clang");
    if (GetParam().target.triple.empty()) return;
    REQUIRE_PROGRAM(GetParam().target.triple + "-gcc");
    REQUIRE_PROGRAM(GetParam().target.qemu);
  }

  std::string compile(bool is_cpp, const Command& arguments) {
    const auto& [target, is_clang, level] = GetParam();
    Command compiler = {is_clang ? (is_cpp ? "clang++" : "clang") : (is_cpp ? "g++" : "gcc")};
    if (!target.triple.empty()) {
      compiler = is_clang ? compiler + Command{"--target=" + target.triple}
                          : Command{target.triple + "-" + compiler[0]};
      compiler.emplace_back("-static");
    }
    return build(scratch_, compiler + Command{level, target.flag} + arguments);
  }

  Lines hits(const std::string& program) {
    return hits_under_gdb(scratch_, program, GetParam().target.qemu);
  }

  Scratch scratch_;
};

using CValues = Values;
using CppValues = Values;

TEST_P(CValues, AreDeclaredAndReadByGdb) {
  const auto program = compile(false, {"-std=c99", source_path("fixtures/provider/c_types.c")});

  EXPECT_THAT(declarations_in(program),
              IsSupersetOf({
                  "c:none()",
                  "c:narrow(i8:int8, u8:uint8, i16:int16, u16:uint16)",
                  "c:wide(i32:int32, u32:uint32, i64:int64, u64:uint64)",
                  "c:enums(direction:int32, colour:uint32, yes:bool)",
                  "c:floats(single:float, twice:double)",
                  "c:pointers(bytes:ptr, arg2:ptr)",
                  "c:places(global:int32, per_thread:int32, arg3:int32, arg4:int32)",
                  "c:strings(text:str, stack:str[8], arg3:str[4], arg4:str)",
                  "c:awkward(arg1:int32, arg2:str[14], arg3:int32, one:int32)",
              }));
  for (const auto& site : sites_of(program)) {
    EXPECT_EQ(site.problem, std::nullopt) << site.name;
    EXPECT_TRUE(site.has_declared_types) << site.name;
    EXPECT_EQ(site.semaphore.has_value(), site.name == "lazy") << site.name;
    for (const auto& arg : site.args) {
      EXPECT_FALSE(std::holds_alternative<Unavailable>(arg.location)) << arg.spec;
    }
  }

  EXPECT_THAT(hits(program),
              ElementsAreArray({
                  "none",
                  "narrow -8 200 -1600 60000",
                  "wide -320000 4000000000 -6400000000 18000000000000000000",
                  "enums -2 1 1",
                  "floats 3208642560 4612811918334230528",  // the bits of -0.75F and 2.5
                  "fields -3 17 1",
                  "pointers 4660 0",
                  "places -77 88 20 -5",
                  R"(strings "pointer" "stack" "full" "body")",
                  R"(awkward 3 "%s[%d]{a|b}"\" 0 1)",
                  "twelve 1 2 3 4 5 6 7 8 9 10 11 12",
                  "lazy 1",
              }));

  const auto& qemu = GetParam().target.qemu;
  EXPECT_EQ(output_of(qemu.empty() ? Command{program} : Command{qemu, program}),
            "enabled 0 evaluations 0\n");
}

TEST_P(CppValues, AreDeclaredAndReadByGdb) {
  const auto program =
      compile(true, {"-std=c++17", source_path("fixtures/provider/cpp_types.cpp")});

  const std::string size = GetParam().target.name == "i386" ? "uint32" : "uint64";
  EXPECT_THAT(declarations_in(program),
              IsSupersetOf(Lines{
                  "cpp:enums(level:int16, mask:uint64, yes:bool, arg4:bool)",
                  "cpp:members(arg1:int32, arg2:int32, arg3:int32, arg4:ptr)",
                  "cpp:generic(value:int8)",
                  "cpp:generic(value:float)",
                  "cpp:lambda(ratio:double, arg2:bool)",
                  "cpp:strings(owned:str, arg2:str, arg3:str)",
                  "cpp:literal(arg1:str[8])",
                  "cpp:views(first:str[first_len], between:int32, arg3:str[arg5], first_len:" +
                      size + ", arg5:" + size + ")",
              }));

  EXPECT_THAT(hits(program),
              ElementsAreArray({
                  "enums -300 9223372036854775808 1 1",
                  "members -9 -3 4 0",
                  "generic -1",
                  "generic 1056964608",
                  "lambda 4612811918334230528 1",
                  "order 1 2 2",
                  R"(strings "a string too long to be stored inline" "temporary" "alive")",
                  R"(literal "literal")",
                  R"(views "string" 7 "const" 6 5)",
                  R"(view "string" 6)",
                  "lazy 1",
              }));
}

INSTANTIATE_TEST_SUITE_P(On, CValues, testing::ValuesIn(builds(false)), build_name);
INSTANTIATE_TEST_SUITE_P(On, CppValues, testing::ValuesIn(builds(true)), build_name);

}  // namespace
}  // namespace sdt::test
