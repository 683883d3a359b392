#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "commands/markers/listing.h"

namespace sdt::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

Result list(const Command& arguments) { return run(Command{tool("sdt-list")} + arguments); }

std::vector<std::string> values_of(const json& objects, const char* key) {
  std::vector<std::string> values;
  for (const json& object : objects) values.push_back(object.at(key).get<std::string>());
  return values;
}

// Each marker must lie in its own copy's serve(), whose addresses the host printed.
void expect_markers_in_plugins(const json& files, const std::string& ready_line) {
  const auto words = split(ready_line, ' ');
  ASSERT_EQ(files.size(), words.size() - 1) << files;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const auto is_in_this_copy = [&](const json& file) {
      return from_hex(file["markers"][0]["runtime_address"]) - from_hex(words[i]) < 64;
    };
    EXPECT_EQ(std::count_if(files.begin(), files.end(), is_in_this_copy), 1) << words[i] << files;
  }
}

TEST(List, GivesEachSiteItsOwnOperandsAndFunction) {
  const json markers = listed_markers({"-e", "route:hop", marker_fixture("shapes")});
  EXPECT_THAT(values_of(markers, "function"),
              ElementsAre("in_register", "in_memory", "as_constant", "as_pair"));
  EXPECT_EQ(markers[2]["args"],
            json::parse(R"([{"spec": "-8@$33", "size": 8, "type": "int64", "name": "arg1"}])"));
  EXPECT_THAT(values_of(markers[3]["args"], "type"), ElementsAre("int8", "int32"));
}

TEST(List, FollowsItsSchema) {
  REQUIRE_FILE(kJsonSchemaModule);
  Child host({marker_fixture("plugin-host"), marker_fixture("plugin.so")});
  host.read_line();
  expect_valid(list({fixture("markers")}).out, "sdt-list");
  expect_valid(list({"-p", host.pid_text()}).out, "sdt-list");
}

TEST(List, AnExactNameBeatsAnAlias) {
  const auto names = [](const std::string& description) {
    return values_of(listed_markers({"-e", description, marker_fixture("names")}), "name");
  };
  EXPECT_THAT(names("web_app:log-in"), ElementsAre("log__in"));
  EXPECT_THAT(names("*:log-in"), ElementsAre("log-in"));
  EXPECT_THAT(names("sdt_web_app:log_in"), ElementsAre("log_in"));
}

TEST(List, KeepsNamesAsText) {
  EXPECT_THAT(values_of(listed_markers({marker_fixture("names")}), "name"),
              Contains("x y\n-:a/b #\x1b[2J\xef\xbf\xbd"));
  const Result table = list({"--table", marker_fixture("names")});
  EXPECT_THAT(table.out, HasSubstr(R"(web_app:x y\n-:a/b #\x1b[2J\xff)"));
  EXPECT_EQ(lines(table.out).size(), 10);
}

TEST(List, WalksATreeForFilesWithMarkersWithoutRoot) {
  const Scratch scratch;
  scratch.copy(marker_fixture("shapes"), "tree/a b/shapes");
  scratch.copy(marker_fixture("move-library"), "tree/no-markers");
  scratch.copy(marker_fixture("crowd"), "tree/z");
  scratch.write("tree/cut", read_file(marker_fixture("shapes")).substr(0, 3000));
  scratch.write("tree/text", "hello");
  ASSERT_EQ(::mkfifo((scratch / "tree/fifo").c_str(), 0666), 0);
  ASSERT_EQ(::symlink(".", (scratch / "tree/loop").c_str()), 0);
  const Result result = run({scratch.copy_tool("sdt-list"), "tree"},
                            {.directory = scratch.path(), .unprivileged = true});
  EXPECT_THAT(values_of(json::parse(result.out)["files"], "path"),
              ElementsAre("tree/a b/shapes", "tree/z"));
  EXPECT_THAT(lines(result.err), ElementsAre(HasSubstr("tree/cut: is truncated")));
}

TEST(List, ShowsProgressOnlyOnATerminal) {
  REQUIRE_PROGRAM("script");
  const std::string command = tool("sdt-list") + " " + source_path("cmake") + " >/dev/null";
  EXPECT_THAT(output_of({"script", "-qec", command, "/dev/null"}), HasSubstr("0 sites: "));
  EXPECT_EQ(list({source_path("cmake")}).err, "");
}

TEST(List, RefusesWhatIsNoElfFile) {
  const Scratch scratch;
  const std::string whole = read_file(marker_fixture("shapes"));
  ASSERT_EQ(::mkfifo((scratch / "fifo").c_str(), 0666), 0);
  ASSERT_EQ(::symlink("loop", (scratch / "loop").c_str()), 0);
  const std::pair<std::string, const char*> cases[] = {
      {scratch / "missing", "No such file"},
      {scratch.write("empty", ""), "is empty"},
      {scratch.write("text", "hello"), "not an ELF file"},
      {scratch.write("script", "#!/bin/sh\n"), "is a script"},
      {scratch.write("header", whole.substr(0, 20)), "truncated"},
      {scratch.write("half", whole.substr(0, whole.size() / 2)), "truncated"},
      {scratch.write("almost", whole.substr(0, whole.size() - 1)), "truncated"},
      {scratch / "fifo", "is a FIFO"},
      {scratch / "loop", "loop"},
      {"/dev/null", "is a device"}};
  for (const auto& [path, cause] : cases) expect_refusal(list({path}), 1, cause);
}

TEST(List, OneBadFileDoesNotHideTheGoodOnes) {
  const Result result =
      list({"/dev/null", marker_fixture("shapes"), marker_fixture("move-library")});
  EXPECT_EQ(result.status, 1);
  const json files = json::parse(result.out)["files"];
  ASSERT_EQ(files.size(), 2);
  EXPECT_EQ(files[1]["markers"], json::array());
}

TEST(List, ListsObjectAndDebugFilesAsNotAttachable) {
  const Scratch scratch;
  output_of({"gcc", "-c", source_path("fixtures/markers/foreign.c"), "-o", scratch / "object.o"});
  output_of({"objcopy", "--only-keep-debug", marker_fixture("plugin.so"), scratch / "debug"});
  for (const auto& [name, problem] :
       {std::pair{"object.o", "object file"}, std::pair{"debug", "debug file"}}) {
    const json marker = listed_markers({scratch / name}).at(0);
    EXPECT_EQ(marker["offset"], nullptr);
    EXPECT_THAT(marker["problem"].get<std::string>(), HasSubstr(problem));
  }
}

TEST(List, RefusesWrongRequests) {
  expect_refusal(list({"-e", "route:hpo", marker_fixture("shapes")}), 1, "did you mean route:hop");
  expect_refusal(list({"-p", "2147483647"}), 1, "no such process");
  expect_refusal(list({"-p", "self"}), 2, "not a whole number");
  expect_refusal(list({"--tabel", "x"}), 2, "did you mean --table");
  expect_refusal(list({}), 2, "nothing to list");
}

TEST(List, ReportsAFullDisk) {
  expect_refusal(
      run({"sh", "-c", "\"$0\" \"$1\" >/dev/full", tool("sdt-list"), marker_fixture("shapes")}), 1,
      "No space");
}

TEST(ListProcess, FindsDeletedMemfdAndPrelinkedModules) {
  REQUIRE_ROOT();
  const Scratch scratch;
  const std::string plugin = marker_fixture("plugin.so");
  Child host({marker_fixture("plugin-host"), plugin, "delete:" + scratch.copy(plugin),
              "memfd:" + plugin, marker_fixture("prelinked.so")});
  const std::string ready = host.read_line();
  expect_markers_in_plugins(listed_files({"-e", "addon:*", "-p", host.pid_text()}), ready);
  const auto paths = values_of(listed_files({"-p", host.pid_text()}), "path");
  EXPECT_EQ(paths.at(0), real_path(marker_fixture("plugin-host")));
  EXPECT_THAT(paths, testing::IsSupersetOf({HasSubstr("libc.so"), HasSubstr("plugin.so (deleted)"),
                                            HasSubstr("memfd:addon")}));
}

TEST(ListProcess, WithoutRootFindsWhatItCanAndNamesTheRest) {
  const Scratch scratch;
  const std::string plugin = scratch.copy(marker_fixture("plugin.so"));
  Child host({scratch.copy(marker_fixture("plugin-host")), plugin, "memfd:" + plugin,
              "delete:" + scratch.copy(plugin, "gone.so")},
             {.unprivileged = true});
  const std::string ready = host.read_line();
  const Result result = run({scratch.copy_tool("sdt-list"), "-e", "addon:*", "-p", host.pid_text()},
                            {.unprivileged = true});
  expect_markers_in_plugins(json::parse(result.out)["files"], ready.substr(0, ready.rfind(' ')));
  EXPECT_THAT(result.err, HasSubstr("gone.so (deleted)"));
}

TEST(ListProcess, ReachesIntoAnotherMountNamespace) {
  REQUIRE_ROOT();
  const Scratch scratch;
  scratch.copy(marker_fixture("shapes"),
               "lib/plugin.so");  // another file, at the same path outside
  Child host({"unshare", "-m", "sh", "-c",
              R"(mount -t tmpfs none "$0" && cp "$1" "$0" && exec "$2" "$0/plugin.so")",
              scratch / "lib", marker_fixture("plugin.so"), marker_fixture("plugin-host")});
  const std::string ready = host.read_line();
  expect_markers_in_plugins(listed_files({"-e", "addon:*", "-p", host.pid_text()}), ready);
}

TEST(ListProcess, WorksAfterTheMainThreadHasEnded) {
  Child host({marker_fixture("plugin-host"), "--headless", marker_fixture("plugin.so")});
  const std::string ready = host.read_line();
  expect_markers_in_plugins(listed_files({"-e", "addon:*", "-p", host.pid_text()}), ready);
}

TEST(ListProcess, NamesTheMissingPrivilege) {
  REQUIRE_ROOT();
  const Scratch scratch;
  expect_refusal(run({scratch.copy_tool("sdt-list"), "-p", std::to_string(::getpid())},
                     {.unprivileged = true}),
                 1, "CAP_SYS_PTRACE");
}

}  // namespace
}  // namespace sdt::test
