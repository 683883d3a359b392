// Which sites a description selects, and what is refused.
#include <fmt/format.h>

#include "base/files.h"
#include "catalog/selector.h"
#include "probing.h"

namespace sdt::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::string shapes_path() { return fixture("functions/shapes"); }
std::string calls_path() { return fixture("functions/calls"); }

std::vector<std::string> functions_of(const std::string& path, const std::string& description) {
  std::vector<std::string> names;
  for (const Site& site : sites_of(path, {description})) names.push_back(site.function);
  return names;
}

TEST(FunctionSites, DataInsideCodeIsNeverListed) {
  const std::pair<const char*, const char*> cases[] = {
      {":data_in_the_middle:", "entry return 0 7 11 14"},
      {":calls_over_data:", "entry return 0 d e 12"},
      {":data_after_abort:", "entry return 0 3 5 12 19 1d"},
      {":data_after_a_branch:", "entry return 0 1 3! 4! 5! 6! 7 e 12"},
      {":table_in_the_code:", "entry return return 0 3 a e 11 1b 20 21 26"},
      {":jumps_over_a_lock:", "entry return 0 9 c e! f! 14 19"}};
  for (const auto& [description, names] : cases) {
    EXPECT_EQ(short_names(sites_of(shapes_path(), {description})), names) << description;
  }
}

TEST(FunctionSites, AnOffsetThatIsNoBoundaryIsRefusedWithTheNearestTwo) {
  EXPECT_EQ(short_names(sites_of(shapes_path(), {"shapes:data_in_the_middle:7"})), "7");
  const auto refusal = [](const std::string& offset) {
    return refusal_of(shapes_path(), "shapes:data_in_the_middle:" + offset);
  };
  EXPECT_THAT(refusal("4"), AllOf(HasSubstr("inside an instruction"), HasSubstr("middle:0 and"),
                                  HasSubstr("middle:7")));
  EXPECT_THAT(refusal("a"),
              AllOf(HasSubstr("not in code"), HasSubstr("middle:7 and"), HasSubstr("middle:11")));
  EXPECT_THAT(refusal("ffffffffffffffff"),
              AllOf(HasSubstr("past the end"), HasSubstr("middle:14")));
  EXPECT_THAT(refusal_of(shapes_path(), ":doubles:1"), HasSubstr("inside an instruction"));
}

TEST(FunctionSites, ARestartableSequenceIsNotProbed) {
  EXPECT_EQ(short_names(sites_of(shapes_path(), {":restartable:"})), "entry return 0 3! 6! b");
}

TEST(FunctionSites, EveryModuleThatRefusesAnOffsetSaysSo) {
  const Scratch scratch;
  const std::string other = scratch.copy(shapes_path(), "other");
  const Result result = run({tool("sdt-list"), "-e", ":doubles:1", shapes_path(), other});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, AllOf(HasSubstr("shapes:doubles:4"), HasSubstr("other:doubles:4")));
}

TEST(FunctionSites, AStarMeansEntryAndReturnAndEachSiteComesOnce) {
  EXPECT_EQ(short_names(sites_of(shapes_path(), {":doubles:*"})), "entry return");
  EXPECT_EQ(short_names(sites_of(shapes_path(), {":doubles:", ":doubl*:entry", ":doubles:0"})),
            "entry return 0 4");
}

TEST(FunctionSites, SaysWhereNotEveryExitWasFound) {
  const auto exits = sites_of(shapes_path(), {":computed_jump:return"});
  ASSERT_EQ(exits.size(), 1U);
  EXPECT_THAT(exits[0].problem.value_or(""), HasSubstr("exits could not be found"));
  const auto none = sites_of(shapes_path(), {":_start:return"});
  ASSERT_EQ(none.size(), 1U);
  EXPECT_THAT(none[0].problem.value_or(""), HasSubstr("never returns"));
}

TEST(FunctionSites, AnEntryMovesToACheapInstructionOnlyWhereThatChangesNothing) {
  const auto distance = [](const std::vector<std::string>& descriptions) {
    const Site site = sites_of(shapes_path(), descriptions).front();
    return site.address - site.in_function.start;
  };
  EXPECT_EQ(distance({":slow_prologue:entry"}), 8U);
  EXPECT_EQ(sites_of(shapes_path(), {":slow_prologue:entry"})[0].in_function.frame_offset, 24);
  EXPECT_EQ(distance({":slow_prologue:"}), 0U) << "a path starts with the entry";
  EXPECT_EQ(distance({":has_a_joined_prologue:entry"}), 0U) << "another function jumps in";
  EXPECT_EQ(distance({":loops_to_its_start:entry"}), 0U) << "it changes its argument";
}

TEST(FunctionNames, CxxNamesMatchInEverySpelling) {
  const char* const one = "geometry::area(int)";
  const char* const two = "geometry::area(int, int)";
  EXPECT_THAT(functions_of(calls_path(), "calls:geometry::area:entry"),
              UnorderedElementsAre(one, two));
  EXPECT_THAT(functions_of(calls_path(), "calls:geometry::area(int, int):entry"), ElementsAre(two));
  EXPECT_THAT(functions_of(calls_path(), "calls:_ZN8geometry4areaEi:entry"), ElementsAre(one));
  EXPECT_EQ(functions_of(calls_path(), "calls:geometry::negated:entry").size(), 2U);
  EXPECT_EQ(functions_of(calls_path(), "calls:geometry::negated<long>:entry").size(), 1U);
  EXPECT_THAT(refusal_of(calls_path(), "calls:geometry::area:0"),
              AllOf(HasSubstr(one), HasSubstr(two)));
}

TEST(FunctionNames, WhatMatchesNothingGetsNearNames) {
  EXPECT_THAT(refusal_of(calls_path(), "calls:desend:entry"), HasSubstr("did you mean descend"));
  EXPECT_THAT(refusal_of(calls_path(), "calls:area:entry"), HasSubstr("geometry::area"));
  EXPECT_THAT(refusal_of(calls_path(), "libc:descend:entry"),
              HasSubstr("no module 'libc', only calls"));
  const auto start = raw(sites_of(shapes_path(), {":doubles:0"})[0].address);
  EXPECT_THAT(refusal_of(shapes_path(), fmt::format(":{:#x}:entry", start + 1)),
              HasSubstr(fmt::format("did you mean sub_{:x}?", start)));
}

TEST(FunctionNames, VersionsAndIfuncsHaveSeveralBodies) {
  const std::string library = fixture("functions/libchoices.so");
  std::vector<std::string> bodies;
  for (const Site& site : sites_of(library, {":round_off:entry"}))
    bodies.push_back(site.in_function.body);
  EXPECT_THAT(bodies, UnorderedElementsAre("round_off@CHOICES_1", "round_off@@CHOICES_2"));
  EXPECT_EQ(sites_of(library, {":round_off@CHOICES_1:0"}).size(), 1U);

  const auto implementations = sites_of(library, {":triple:entry"});
  ASSERT_EQ(implementations.size(), 2U);
  const std::string body = implementations[0].in_function.body;
  EXPECT_THAT(refusal_of(library, ":triple:0"), HasSubstr(body));
  EXPECT_EQ(sites_of(library, {":" + body + ":0"})[0].address,
            implementations[0].in_function.start);
}

TEST(FunctionNames, AnIfuncThatMayChooseTheVdsoSaysSo) {
  REQUIRE_FILE(kSystemLibc);
  EXPECT_THAT(sites_of(kSystemLibc, {"libc:gettimeofday:entry"})[0].warnings,
              ElementsAre(HasSubstr("vDSO")));
  for (const Site& site : sites_of(kSystemLibc, {"libc:strlen:entry"}))
    EXPECT_THAT(site.warnings, IsEmpty());
}

TEST(FunctionNames, AColdPartBelongsToItsFunctionWithAndWithoutSymbols) {
  for (const char* program : {"gcc", "strip"}) REQUIRE_PROGRAM(program);
  const Scratch scratch;
  const std::string app = scratch / "app";
  output_of({"gcc", "-O2", "-o", app, source_path("fixtures/functions/branching.c")});
  const auto addresses = [&](const std::string& description) {
    std::vector<LinkAddr> found;
    for (const Site& site : sites_of(app, {description})) found.push_back(site.address);
    return found;
  };
  EXPECT_THAT(functions_of(app, ":walk:"), testing::Contains("walk.cold"));
  EXPECT_THAT(functions_of(app, ":walk*:entry"), ElementsAre("walk"));
  EXPECT_THAT(functions_of(app, ":walk.cold:0"), ElementsAre("walk.cold"));
  const auto named = addresses(":walk:");
  output_of({"strip", app});
  EXPECT_EQ(addresses(fmt::format(":sub_{:x}:", raw(named.front()))), named);
}

TEST(FunctionNames, ClangsBasicBlockSectionsBelongToTheirFunction) {
  REQUIRE_PROGRAM("clang");
  const Scratch scratch;
  const std::string app = scratch / "app";
  output_of({"clang", "-O2", "-fbasic-block-sections=all", "-o", app,
             source_path("fixtures/functions/branching.c")});
  EXPECT_THAT(functions_of(app, ":walk*:entry"), ElementsAre("walk"));
  const auto exits = sites_of(app, {":interpret:return"});
  ASSERT_EQ(exits.size(), 1U);
  EXPECT_EQ(exits[0].args.back().spec, "-8@%rax") << "a jump to a block is no tail call";
}

TEST(FunctionNames, AFileWithoutSectionHeadersHasThoseThatTheLoaderSees) {
  REQUIRE_PROGRAM("gcc");
  const Scratch scratch;
  const std::string source =
      scratch.write("lib.c", "int puts(const char*); int say(char* s) { return puts(s); }");
  for (const char* hash : {"-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv"}) {
    const std::string whole = scratch / "whole.so";
    output_of({"gcc", "-O2", "-shared", "-fpic", hash, "-o", whole, source});
    std::string image = read_file(whole);
    image.replace(40, 8, 8, '\0');  // e_shoff
    image.replace(60, 4, 4, '\0');  // e_shnum and e_shstrndx
    const auto sites = sites_of(scratch.write("cut.so", image), {":say:return"});
    ASSERT_EQ(sites.size(), 1U) << hash;
    EXPECT_EQ(sites[0].offset, sites_of(whole, {":say:return"})[0].offset) << "not in the PLT";
  }
}

TEST(DebugFiles, SplitDwarfIsRead) {
  REQUIRE_PROGRAM("gcc");
  const Scratch scratch;
  const std::string app = scratch / "app";
  output_of({"gcc", "-g", "-gsplit-dwarf", "-o", app, source_path("fixtures/functions/unused.c")});
  EXPECT_EQ(sites_of(app, {":ignores_first:entry"})[0].args[1].name, "used");
}

TEST(DebugFiles, AreFoundByBuildIdUnderSdtDebugPath) {
  REQUIRE_PROGRAM("objcopy");
  const Scratch scratch;
  const std::string app = scratch.copy(fixture("functions/branching"));
  const std::string id = open_module(app).file->build_id();
  ASSERT_FALSE(id.empty());
  scratch.copy(app, fmt::format("debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2)));
  output_of({"objcopy", "--strip-all", app});
  const Command list{tool("sdt-list"), "--table", "-e", ":walk:entry", app};
  EXPECT_THAT(run(list).err, HasSubstr("was stripped"));
  EXPECT_THAT(run(list, {.env = {"SDT_DEBUG_PATH=/nowhere:" + scratch / "debug"}}).out,
              HasSubstr("steps:"));
}

TEST(DebugFiles, OnlyThatOfTheSameBuildIsUsed) {
  for (const char* program : {"gcc", "objcopy"}) REQUIRE_PROGRAM(program);
  for (const char* identity : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    const Scratch scratch;
    const std::string app = scratch / "app";
    const std::string debug = scratch / "app.debug";
    output_of(
        {"gcc", "-g", "-O1", identity, "-o", app, source_path("fixtures/functions/branching.c")});
    output_of({"objcopy", "--only-keep-debug", app, debug});
    output_of({"objcopy", "--strip-all", "--add-gnu-debuglink=" + debug, app});
    EXPECT_EQ(sites_of(app, {":walk:entry"})[0].args[0].name, "steps") << identity;
    output_of({"objcopy", "--only-keep-debug", fixture("functions/branching"), debug});
    EXPECT_THAT(refusal_of(app, ":walk:entry"), HasSubstr("nothing matches")) << identity;
  }
}

TEST(FunctionLimits, TooManyProbesAreRefusedBeforeAnythingStarts) {
  REQUIRE_FILE(kSystemLibc);
  REQUIRE_ROOT();
  const Scratch scratch;
  const std::string libc = scratch.copy(kSystemLibc);
  const Result attach = run({tool("sdt-attach"), "--dry-run", "-e", "libc:*e*:", libc});
  const Result trace =
      run({tool("sdt-trace"), "-e", "libc:*e*:", "--", fixture("functions/shapes")},
          {.env = {"LD_LIBRARY_PATH=" + scratch.path()}});
  for (const Result& result : {attach, trace}) {
    EXPECT_NE(result.status, 0);
    EXPECT_EQ(result.out, "");
    EXPECT_THAT(result.err, testing::ContainsRegex("[0-9]{5} .*--max-probes"));
  }
}

TEST(FunctionLimits, AFileOfAnotherMachineIsRefusedByName) {
  const Scratch scratch;
  std::string image = read_file(shapes_path());
  image[18] = static_cast<char>(243);  // e_machine: EM_RISCV
  EXPECT_THAT(refusal_of(scratch.write("other", image), ":doubles:entry"),
              AllOf(HasSubstr("x86-64"), HasSubstr("riscv")));
}

}  // namespace
}  // namespace sdt::test
