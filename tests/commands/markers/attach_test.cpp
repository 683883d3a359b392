// How sdt-attach shares uprobe_events: all or nothing, repeatable, and never touching others'
// events.
#include <fmt/format.h>

#include "commands/markers/attaching.h"
#include "tracefs/session.h"

namespace sdt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// An event that someone else made.
class ForeignEvent {
 public:
  ForeignEvent(std::string name, const std::string& place) : name_(std::move(name)) {
    EXPECT_TRUE(append_to(kFile, fmt::format("p:{} {}\n", name_, place)));
  }
  ForeignEvent(const ForeignEvent&) = delete;
  ForeignEvent& operator=(const ForeignEvent&) = delete;
  ~ForeignEvent() {
    EXPECT_TRUE(append_to(kFile, "-:" + name_ + "\n")) << "it must still be there";
  }

 private:
  static constexpr const char* kFile = "/sys/kernel/tracing/uprobe_events";
  std::string name_;
};

// "PATH:OFFSET" of a marker's first site.
std::string place_of(const std::string& program, const std::string& marker) {
  const std::string line = output_of({tool("sdt-attach"), "--dry-run", "-e", marker, program});
  const auto start = line.find(' ') + 1;
  return line.substr(start, line.find_first_of("( \n", start) - start);
}

TEST(AttachDryRun, PrintsTheLinesWithoutRoot) {
  const Scratch scratch;
  scratch.copy(marker_fixture("plugin.so"));
  const Result result =
      run({scratch.copy_tool("sdt-attach"), "--dry-run", "-e", "addon:serve(request)", "plugin.so"},
          {.directory = scratch.path(), .unprivileged = true});
  EXPECT_THAT(
      result.out,
      testing::MatchesRegex("p:sdt_addon/serve " + scratch / "plugin.so" +
                            R"(:0x[0-9a-f]+\(0x[0-9a-f]+\) request=%di:s32 arg2=@\+[0-9]+:s32.)"));
}

TEST(AttachDryRun, SpellsAnotherArchitectureButDoesNotAttachIt) {
  REQUIRE_PROGRAM("aarch64-linux-gnu-gcc");
  const Scratch scratch;
  output_of({"aarch64-linux-gnu-gcc", "-O2", "-shared", "-idirafter",
             "/usr/include/x86_64-linux-gnu", source_path("fixtures/markers/foreign.c"), "-o",
             scratch / "lib.so"});
  EXPECT_THAT(output_of({tool("sdt-attach"), "--dry-run", scratch / "lib.so"}),
              testing::EndsWith(" arg1=%x0:s32 arg2=+6(%x1):s16 arg3=\\-5:s32\n"));
  expect_refusal(run({tool("sdt-attach"), scratch / "lib.so"}), 1, "is for aarch64");
}

TEST(AttachDryRun, RefusesWrongRequests) {
  const auto dry_run = [](const Command& arguments) {
    return run(Command{tool("sdt-attach"), "--dry-run"} + arguments);
  };
  expect_refusal(dry_run({marker_fixture("move-library")}), 1, "has no markers");
  expect_refusal(dry_run({"-e", "crowd:stpe", marker_fixture("crowd")}), 1,
                 "did you mean crowd:step");
  expect_refusal(dry_run({"--max-probes", "199", marker_fixture("crowd")}), 1, "--max-probes 200");
  expect_refusal(dry_run({"--group", "a/b", marker_fixture("crowd")}), 2, "cannot name a group");
  expect_refusal(dry_run({fixture("markers")}), 1, "is a directory");
  expect_refusal(dry_run({}), 2, "no target");
}

TEST_F(Attach, NamesTheMissingPrivilege) {
  expect_refusal(run({scratch_.copy_tool("sdt-attach"), copy("shapes")}, {.unprivileged = true}), 1,
                 "run as root");
}

TEST_F(Attach, TwiceChangesNothing) {
  const std::string program = copy("shapes");
  const Result first = attach({"-e", "route:hop", program});
  EXPECT_THAT(lines(first.out), ElementsAre(group_ + ":hop", group_ + ":hop_2"));
  const auto before = defined();
  EXPECT_THAT(before, SizeIs(4));
  EXPECT_EQ(attach({"-e", "route:hop", program}).out, first.out);
  EXPECT_EQ(defined(), before);
  EXPECT_EQ(attach({program}).status, 0) << "selecting more adds the rest";
  EXPECT_THAT(defined(), SizeIs(5));
}

TEST_F(Attach, EnablesListsAndRemovesOnceTheFileIsGone) {
  const std::string program = copy("gated-bfd");
  Child process({program});
  process.read_line();
  EXPECT_EQ(attach({"--enable", "-e", "valve:flow", program}).status, 0);
  process.send("\n");
  EXPECT_EQ(process.read_line(), "turn 2 semaphore 1");
  EXPECT_THAT(output_of({tool("sdt-attach"), "--list"}),
              testing::ContainsRegex(group_ + ":flow +valve:flow +1 +enabled +" + program));

  ::unlink(program.c_str());
  EXPECT_EQ(run({tool("sdt-attach"), "--remove", "gated-bfd"}, {.directory = scratch_.path()}).out,
            group_ + ":flow\n");
  EXPECT_THAT(defined(), IsEmpty());
  process.send("\n");
  EXPECT_EQ(process.read_line(), "turn 3 semaphore 0");
}

TEST_F(Attach, RemovesOnlyWhatIsSelected) {
  const std::string program = copy("gated-bfd");
  EXPECT_EQ(attach({program}).status, 0);
  EXPECT_EQ(attach({"--remove", copy("shapes")}).out, "");
  EXPECT_EQ(attach({"--remove", "--dry-run", "-e", "valve:flow", program}).out,
            "-:" + group_ + "/flow\n");
  EXPECT_THAT(defined(), SizeIs(2));
  EXPECT_EQ(attach({"--remove", "-e", "valve:flow", program}).status, 0);
  EXPECT_THAT(defined(), ElementsAre(HasSubstr("/ungated")));
}

TEST_F(Attach, RemovesByItsOldPathWhatWasDeletedBeforeAttaching) {
  const std::string program = copy("gated-bfd");
  Child process({program});
  process.read_line();
  ::unlink(program.c_str());
  EXPECT_EQ(attach({"-e", "valve:flow", "-p", std::to_string(process.pid())}).status, 0);
  EXPECT_EQ(attach({"--remove", program}).out, group_ + ":flow\n");
}

TEST_F(Attach, RemovesAFunctionByAnyOfItsNames) {
  REQUIRE_PROGRAM("g++");
  const std::string library = scratch_ / "libsums.so";
  output_of({"g++", "-shared", "-fPIC", "-o", library, scratch_.write("sums.cpp", R"(
    template <class T> T twice(T value) { return 2 * value; }
    template int twice(int);
    extern "C" int plain(int value) { return value + 1; }
    extern "C" int other_name(int) __attribute__((alias("plain")));)")});
  const auto removed_by = [&](const std::string& description) {
    return lines(run({tool("sdt-attach"), "--group", group_, "--remove", "-e", description},
                     {.directory = scratch_.path()})
                     .out);
  };
  const Command all = {"-e", "libsums:plain:*", "-e", "libsums:twice:*", library};
  ASSERT_THAT(lines(attach(all).out), SizeIs(4));
  EXPECT_THAT(removed_by("libother:plain:entry"), IsEmpty());
  EXPECT_THAT(removed_by("libsums:other_name:entry"), ElementsAre(group_ + ":plain"));
  EXPECT_THAT(removed_by("uretprobe:./libsums.so:_Z5twiceIiET_S0_"),
              ElementsAre(testing::MatchesRegex(".*twice.*__return")));
  ::unlink(library.c_str());
  EXPECT_THAT(removed_by("libsums:twice:entry"), ElementsAre(HasSubstr("twice")));
  EXPECT_THAT(removed_by("libsums::"), ElementsAre(group_ + ":plain__return"));
}

TEST_F(Attach, RefusesANameThatSomeoneElseHolds) {
  const std::string program = copy("gated-bfd");
  const ForeignEvent theirs(group_ + "/ungated", place_of(program, "valve:ungated"));
  expect_refusal(attach({program}), 1, "--group");
  EXPECT_EQ(attach({"--remove", program}).out, "");
  EXPECT_THAT(defined(), SizeIs(1));
}

TEST_F(Attach, RefusesANameThatAnotherFileHolds) {
  const std::string first = copy("crowd", "first");
  EXPECT_EQ(attach({first}).status, 0);
  expect_refusal(attach({copy("crowd", "second")}), 1, "already attached to " + first);
  ::unlink(first.c_str());
  expect_refusal(attach({copy("crowd", "first")}), 1, "--remove");
  EXPECT_THAT(defined(), SizeIs(200));
}

TEST_F(Attach, DoesNotTakeAnothersEventForTheOneItReplaced) {
  const std::string program = copy("gated-bfd");
  EXPECT_EQ(attach({"-e", "valve:flow", program}).status, 0);
  ASSERT_TRUE(append_to(kUprobeEvents, "-:" + group_ + "/flow\n"));
  const ForeignEvent theirs(group_ + "/flow", place_of(program, "valve:ungated"));
  EXPECT_EQ(attach({"--remove", program}).out, "");
  EXPECT_THAT(defined(), SizeIs(1));
}

TEST_F(Attach, AFailureHalfWayRemovesWhatItAdded) {
  const std::string program = copy("odd-notes");
  // The last good marker has a semaphore, and this event names none for the same offset.
  const ForeignEvent theirs(group_ + "_theirs/in_the_way", place_of(program, "good:moved"));
  const Result result = attach({"--enable", program});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err,
              testing::ContainsRegex("the kernel refused `p:" + group_ + "/moved .*error_log"));
  EXPECT_THAT(defined(), IsEmpty());
  EXPECT_THAT(output_of({tool("sdt-attach"), "--list"}), testing::Not(HasSubstr(group_)));
}

// The planner writes no line that the kernel cannot parse, so this one is spoiled on purpose.
TEST_F(Attach, QuotesTheKernelsErrorLog) {
  const Module module = open_module(copy("shapes"));
  EventPlan plan = plan_events({{module, Selector({}).select(module)}}, group_);
  plan.events.back().lines.back() += " spoiled=%nonesuch";
  EXPECT_THAT([&] { EventSession(std::nullopt).add(plan, false); },
              testing::ThrowsMessage<Error>(
                  HasSubstr("error_log: trace_uprobe: error: Invalid register name")));
  EXPECT_THAT(defined(), IsEmpty());
}

TEST_F(Attach, AnEventInUseStays) {
  const std::string program = copy("crowd");
  record({program});
  expect_refusal(attach({"--remove", program}), 1, "stop the perf");
  EXPECT_THAT(defined(), SizeIs(200));
}

TEST_F(Attach, MountsTracefsPrivatelyWhereNoneIsMounted) {
  const std::string script = R"(
    for point in $(grep -w tracefs /proc/self/mounts | cut -d ' ' -f 2); do umount "$point"; done
    "$0" --group "$1" "$2" && ! grep -w tracefs /proc/self/mounts)";
  EXPECT_EQ(
      output_of({"unshare", "-m", "sh", "-c", script, tool("sdt-attach"), group_, copy("crowd")}),
      group_ + ":step\n");
  EXPECT_THAT(defined(), SizeIs(200));
  expect_refusal(attach({"--tracefs", scratch_.path(), copy("shapes")}), 1,
                 "where tracefs is mounted");
}

}  // namespace
}  // namespace sdt::test
