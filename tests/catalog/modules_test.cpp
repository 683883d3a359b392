// What the commands say of modules: their names, and code that is not where a uprobe could go.
#include <gmock/gmock.h>

#include <filesystem>

#include "base/files.h"
#include "support/environment.h"
#include "support/run.h"
#include "support/scratch.h"

namespace sdt::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Modules : public testing::Test {
 protected:
  Child& start(const Command& command) {
    process_.emplace(command).read_line();
    return *process_;
  }

  Result ask(const std::string& name, const Command& arguments) {
    return run(Command{tool(name), "-p", process_->pid_text()} + arguments);
  }

  std::string link(const std::string& target, const std::string& name) {
    std::filesystem::create_directories(std::filesystem::path(scratch_ / name).parent_path());
    std::filesystem::create_symlink(target, scratch_ / name);
    return scratch_ / name;
  }

  // Each command that takes a process, with what it needs besides -e.
  const std::vector<std::pair<std::string, Command>> commands_ = {
      {"sdt-list", {}},
      {"sdt-toggle", {"status"}},
      {"sdt-attach", {"--dry-run"}},
      {"sdt-trace", {"--engine", "kernel", "--duration", "0.05"}}};
  const Scratch scratch_;
  const std::string mapper_ = scratch_.copy(fixture("catalog/mapper"));
  std::optional<Child> process_;
};

TEST_F(Modules, MovedCodeIsNamedAndCanStillBeListedAndToggled) {
  REQUIRE_ROOT();
  for (const std::string& program : {mapper_, scratch_.copy(fixture("catalog/mapper_joined"))}) {
    for (const char* mode : {"move", "move-to-file", "move-all"}) {
      SCOPED_TRACE(program + " " + mode);
      Child& process = start({program, mode});
      for (const auto& [name, flags] : commands_) {
        const Result result = ask(name, flags + Command{"-e", "mapper:turn"});
        EXPECT_EQ(result.status, name == "sdt-list" || name == "sdt-toggle" ? 0 : 1) << result;
        EXPECT_THAT(result.err, AllOf(HasSubstr("has moved this file's code"),
                                      Not(HasSubstr("no markers")), Not(HasSubstr("memfd"))));
      }
      EXPECT_EQ(ask("sdt-toggle", {"on", "-e", "mapper:loud"}).err, "");
      process.send("\n");
      EXPECT_EQ(process.read_line(), "READY");
    }
  }
}

TEST_F(Modules, ALibraryInAnArchiveIsNamedWhetherOrNotAnythingMatches) {
  REQUIRE_ROOT();
  const std::string archive = scratch_.write(
      "bundle.zip", std::string(8192, 'P') + read_file(fixture("catalog/libpacked.so")));
  start({mapper_, "map", archive, "12288"});
  const auto names_it = HasSubstr(archive + ": it is not an ELF file");
  for (const auto& [name, flags] : commands_) {
    const Result missed = ask(name, flags + Command{"-e", "packed:work"});
    EXPECT_EQ(missed.status, 1) << name;
    EXPECT_THAT(lines(missed.err).back(), AllOf(names_it, HasSubstr("offset 0x2000")));
    const Result matched = ask(name, flags + Command{"-e", "mapper:turn"});
    EXPECT_EQ(matched.status, 0) << matched;
    EXPECT_THAT(matched.err, names_it) << name;
  }
}

TEST_F(Modules, GeneratedCodeInAFileRaisesNoAlarm) {
  start({mapper_, "map", scratch_.write("jit", std::string(8192, '\xc3')), "4096"});
  EXPECT_EQ(ask("sdt-list", {}).err, "");
}

TEST_F(Modules, AModuleGoesByItsLinksItsSonameAndItsCommand) {
  const std::string library = scratch_.copy(fixture("catalog/libpacked.so"), "libreal.so.1.2");
  link("libreal.so.1.2", "libnick.so.1");
  link("mapper", "beside");
  const std::string command = link(mapper_, "bin/a-server-with-a-long-name");
  start({command, "load", library});
  for (const std::string probe :
       {"mapper:main", "beside:main", "a-server-with-a-long-name:main", "libreal:packed_work",
        "libnick:packed_work", "libnick.so.1:packed_work", "libformal:packed_work",
        "libformal.so.3:packed_work"}) {
    EXPECT_EQ(ask("sdt-list", {"-e", probe + ":entry"}).err, "sdt-list: 1 probe matched\n")
        << probe;
  }
  EXPECT_EQ(run({tool("sdt-list"), "-e", "mapper:main:entry", command}).status, 0);
  EXPECT_THAT(ask("sdt-list", {"-e", "libnick:main:entry"}).err, HasSubstr("nothing matches"));
  EXPECT_THAT(ask("sdt-list", {"-e", "libreel:packed_work:entry"}).err,
              AllOf(HasSubstr("no module 'libreel'"), HasSubstr("did you mean libreal?")));
}

TEST_F(Modules, ALongListOfModulesSaysHowManyItLeavesOut) {
  const std::string first = scratch_.copy(fixture("catalog/libpacked.so"), "tree/lib0.so");
  for (int i = 1; i < 103; ++i) {
    std::filesystem::create_hard_link(first, scratch_ / ("tree/lib" + std::to_string(i) + ".so"));
  }
  EXPECT_THAT(run({tool("sdt-list"), "-e", "absent:f:entry", scratch_ / "tree"}).err,
              HasSubstr("lib96 and 3 more"));
}

TEST_F(Modules, TracingASwitchPointsToTheCommandForIt) {
  for (const Command& command :
       {Command{tool("sdt-trace"), "-e", "mapper:loud", "--", mapper_},
        Command{tool("sdt-attach"), "--dry-run", "-e", "mapper:lo*", mapper_}}) {
    const Result result = run(command);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, AllOf(HasSubstr("mapper:loud is a switch"),
                                  HasSubstr("sdt-toggle on -p PID -e 'mapper:loud'")));
  }
}

}  // namespace
}  // namespace sdt::test
