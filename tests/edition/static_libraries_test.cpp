// CPU editions of a program whose code is in static libraries.
#include "base/tooling.h"
#include "cpu_fixture.h"

namespace sdt::test {
namespace {

constexpr std::string_view kBaseLine = "main base, cart base, price base, tax base\n";
constexpr std::string_view kWideLine = "main v3, cart v3, price v3, tax v3, wide v3\n";

class StaticLibraryTest : public CpuTest {
 protected:
  Result cc(const Command& command, const std::string& marches = "x86-64,x86-64-v3") {
    return edition_tool(Command{"build", "--march", marches, "--"} + command,
                        {.directory = scratch_.path()});
  }

  void in_scratch(const Command& command) { output_of(command, {.directory = scratch_.path()}); }

  // libcart.a is an ordinary archive, and libprice.a a thin one.
  void make_libraries(const Command& compiler = {"gcc"}) {
    for (const std::string name : {"main", "cart", "price", "tax", "wide", "nobody_calls_this"}) {
      const Result result =
          cc(compiler + Command{"-O1", "-fPIC", "-c", edition_source("libraries/" + name + ".c")});
      ASSERT_EQ(result.status, 0) << result;
    }
    in_scratch({"ar", "rc", "libcart.a", "cart.o", "tax.o", "nobody_calls_this.o"});
    in_scratch({"ar", "rcT", "bin dir/libprice.a", "price.o", "wide.o"});
  }

  // Returns the warnings.
  std::string link(const Command& command) {
    const Result result = cc(command + Command{"-o", app_});
    EXPECT_EQ(result.status, 0) << result;
    return result.err;
  }

  void expect_both_editions(const std::string& base = "", const std::string& wide = "") {
    EXPECT_EQ(output_of({app_}), base + std::string(kBaseLine));
    EXPECT_GE(expect_same_addresses(), 2U);
    EXPECT_EQ(output_of({app_}), wide + std::string(kWideLine));
  }

  const Command by_path_ = {"main.o", "libcart.a", "bin dir/libprice.a", "libcart.a"};
};

TEST_F(StaticLibraryTest, EachLinkerTakesTheMembersThatAnEditionNeeds) {
  for (const char* program : {"ld.gold", "ld.lld", "mold"}) REQUIRE_PROGRAM(program);
  make_libraries();
  for (const char* flag :
       {"-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold", "-Wl,--gc-sections"}) {
    SCOPED_TRACE(flag);
    EXPECT_EQ(link(Command{"gcc", flag} + by_path_), "");
    EXPECT_FALSE(functions_by_nm(app_).contains("wide"));
    expect_both_editions();
  }
}

TEST_F(StaticLibraryTest, LinkTimeOptimisationReachesIntoThem) {
  make_libraries({"gcc", "-flto"});
  EXPECT_EQ(link(Command{"gcc", "-O1", "-flto"} + by_path_), "");
  expect_both_editions();
}

TEST_F(StaticLibraryTest, AreFoundAsTheLinkerFindsThem) {
  make_libraries();
  in_scratch({"gcc", "-shared", "-o", "bin dir/libprice.so", "price.o", "wide.o"});
  EXPECT_EQ(link({"gcc", "main.o", "-L.", "-L", "bin dir", "-Wl,-Bstatic,--start-group",
                  "-l:libcart.a", "-lprice", "-Wl,--end-group,-Bdynamic"}),
            "");
  expect_both_editions();

  link({"gcc", "main.o", "-L.", "-Lbin dir", "-lcart", "-lprice", "-lcart", "-Wl,-rpath,$ORIGIN"});
  apply("x86-64-v3");
  EXPECT_EQ(output_of({app_}), "main v3, cart v3, price base, tax v3, wide base\n");
}

TEST_F(StaticLibraryTest, MayBeLinkedWholeAndMayBeAllThereIs) {
  make_libraries();
  in_scratch({"ar", "rcT", "libshop.a", "main.o", "libcart.a", "bin dir/libprice.a"});
  EXPECT_EQ(link({"gcc", "-Wl,--whole-archive,libshop.a,--no-whole-archive"}), "");
  expect_both_editions("unasked base, ", "unasked v3, ");
}

TEST_F(StaticLibraryTest, WrappingAndHidingStillWork) {
  make_libraries();
  scratch_.write("wrap.c", R"(const char* __wrap_tax(void) { return "no tax"; })");
  link(Command{"gcc", "wrap.c", "-rdynamic", "-Wl,--wrap=tax,--exclude-libs,libprice.a"} +
       by_path_);
  apply("x86-64-v3");
  EXPECT_EQ(output_of({app_}), "main v3, cart v3, price v3, no tax, wide v3\n");
  EXPECT_THAT(output_of({"nm", "-D", app_}),
              AllOf(testing::HasSubstr(" cart\n"), Not(testing::HasSubstr(" price\n"))));
}

TEST_F(StaticLibraryTest, TheLinkersDependencyFileNamesTheUsersFiles) {
  make_libraries();
  link(Command{"gcc", "-Wl,--dependency-file=link.d"} + by_path_);
  const Words words = split_words(read_file(scratch_ / "link.d"));
  EXPECT_EQ(words.front(), app_ + ":");
  EXPECT_THAT(words, testing::IsSupersetOf({"main.o", "libcart.a", "bin dir/libprice.a"}));
  EXPECT_THAT(words, testing::Contains(testing::EndsWith("/libc.so.6")));
  for (const std::string& word : words) {
    if (!word.ends_with(':')) in_scratch({"test", "-e", word});
  }
}

TEST_F(StaticLibraryTest, SaysWhatIsWrongWithOne) {
  make_libraries();
  ASSERT_EQ(cc({"gcc", "-c", edition_source("libraries/tax.c")}, "x86-64,x86-64-v2").status, 0);
  in_scratch({"ar", "r", "libcart.a", "tax.o"});
  EXPECT_THAT(link(Command{"gcc"} + by_path_),
              testing::HasSubstr("libcart.a: has no x86-64-v3 edition, so its x86-64 is linked"));
  apply("x86-64-v3");
  EXPECT_EQ(output_of({app_}), "main v3, cart v3, price v3, tax base, wide v3\n");

  in_scratch({"truncate", "-s", "-9", "libcart.a"});
  expect_refusal(cc(Command{"gcc", "-o", app_} + by_path_), 1, "is a damaged static library");
}

TEST_F(StaticLibraryTest, CMakeFollowsWhatAProgramLinks) {
  const std::string directory = scratch_ / "bin dir";
  output_of({"cmake", "-S", edition_source("libraries"), "-B", directory, "-GNinja",
             "-DTOOL=" + tool("sdt-edition"), "-DSDT=" + source_path(".")});
  EXPECT_THAT(output_of({"cmake", "--build", directory}), Not(testing::HasSubstr("warning")));
  EXPECT_THAT(output_of({"cmake", "--build", directory}), testing::HasSubstr("no work to do"));
  expect_both_editions();
  EXPECT_EQ(output_of({directory + "/plain"}), kBaseLine);
}

}  // namespace
}  // namespace sdt::test
