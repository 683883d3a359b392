// DWARF that is there, or should be, and cannot be read: a warning names the cause, and nothing
// that a file names or claims makes a command block or take memory without bound.
#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/files.h"
#include "building.h"
#include "elf/elf_file.h"

namespace sdt::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kBooking = R"(
  struct stay { const char* guest; long from, to; struct stay *earlier, *later; };
  int book(struct stay* stay, int nights) { return nights; }
  int main() { book(0, -8); })";

class UnreadDwarf : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* program : {"gcc", "objcopy"}) REQUIRE_PROGRAM(program);
  }

  void build(const Command& flags) {
    build_app(scratch_, Command{"gcc"} + flags, "app.c", kBooking);
  }
  void run_there(const Command& command) { output_of(command, {.directory = scratch_.path()}); }
  void remove(const std::string& name) { std::filesystem::remove(scratch_ / name); }

  void replace_by_fifo(const std::string& name) {
    remove(name);
    ASSERT_EQ(::mkfifo((scratch_ / name).c_str(), 0600), 0);
  }

  void overwrite(const std::string& name, const char* section, std::size_t at,
                 std::string_view bytes) {
    std::string image = read_file(scratch_ / name);
    image.replace(raw(ElfFile(scratch_ / name).find_section(section)->offset) + at, bytes.size(),
                  bytes);
    scratch_.write(name, image);
  }

  void strip_to_debug_file(const std::string& name = "app.debug") {
    run_there({"objcopy", "--only-keep-debug", "app", name});
    run_there({"objcopy", "--strip-debug", "--add-gnu-debuglink=" + name, "app"});
  }

  std::string warnings_of(const Result& result) {
    EXPECT_EQ(result.status, 0) << result;
    return result.err.substr(0, result.err.rfind("sdt-list: "));
  }

  void expect_read() {
    const Result result = list_app(scratch_, ":book:entry", options_);
    EXPECT_EQ(listed_places(result), "stay=8@%rdi nights=-4@%rsi");
    EXPECT_EQ(warnings_of(result), "");
  }

  void expect_unread(const std::string& cause) {
    const Result result = list_app(scratch_, ":book:*", options_);
    EXPECT_THAT(listed_places(result), StartsWith("arg1=-8@%rdi")) << cause;
    EXPECT_THAT(lines(warnings_of(result)),
                testing::ElementsAre(AllOf(HasSubstr("its DWARF is not read"), HasSubstr(cause))));
  }

  Scratch scratch_;
  RunOptions options_;
};

const std::string kTenGibibytes("\0\0\0\x80\x02\0\0\0", 8);

TEST_F(UnreadDwarf, SplitFiles) {
  for (const char* version : {"-gdwarf-4", "-gdwarf-5"}) {
    SCOPED_TRACE(version);
    build({version, "-gsplit-dwarf"});
    expect_read();
    const std::string own = read_file(scratch_ / "app.dwo");
    run_there({"objcopy", "--compress-debug-sections=zlib", "app.dwo"});
    expect_read();
    overwrite("app.dwo", ".debug_info.dwo", 8, kTenGibibytes);
    expect_unread("more than 2 GiB");
    std::filesystem::resize_file(scratch_.write("app.dwo", own), std::uint64_t{1} << 34);
    expect_unread("more than 2 GiB");
    scratch_.write("app.dwo", own.substr(0, 200));
    expect_unread("truncated");
    scratch_.write("other.c", "int other;");
    run_there({"gcc", version, "-gsplit-dwarf", "-c", "other.c"});
    scratch_.copy(scratch_ / "other.dwo", "app.dwo.new");
    std::filesystem::rename(scratch_ / "app.dwo.new", scratch_ / "app.dwo");
    expect_unread("another build");
    replace_by_fifo("app.dwo");
    expect_unread("is a FIFO");
    remove("app.dwo");
    expect_unread("app.dwo is missing");
    scratch_.write("app.dwp", "");
    expect_unread("app.dwp");
    remove("app.dwp");
  }
}

TEST_F(UnreadDwarf, ThePartThatDwzShares) {
  REQUIRE_PROGRAM("dwz");
  build({"-g"});
  scratch_.copy(scratch_ / "app", "twin");
  run_there({"dwz", "-m", "shared.debug", "app", "twin"});
  expect_read();
  scratch_.write("shared.debug", read_file(scratch_ / "twin"));
  expect_unread("another build");
  replace_by_fifo("shared.debug");
  expect_unread("is a FIFO");
  if (is_root()) {
    EXPECT_THAT(trace_app(scratch_, {"-e", "app:book:0", "--stack"}).result.err,
                HasSubstr("is a FIFO"));
  }
  remove("shared.debug");
  expect_unread("shared.debug is missing");
}

TEST_F(UnreadDwarf, CompressedOrDamagedSections) {
  const struct {
    const char* flag;
    const char* section;
    std::size_t at;
    std::string bytes;
    const char* cause;
  } cases[] = {{"-gz=zlib", ".debug_info", 0, "\x7f", "compressed with an unknown method"},
               {"-gz=zlib", ".debug_info", 8, kTenGibibytes, "more than 2 GiB"},
               {"-gz=zlib-gnu", ".zdebug_info", 4, "\x01", "more than 2 GiB"},
               {"-gz=zlib", ".debug_info", 30, "damage", "damaged"},
               {"-gz=none", ".debug_info", 4, "\x63", "damaged"},
               {"-gz=none", ".debug_info", 12, "\x63", "damaged"},
               {"-gz=none", ".debug_abbrev", 0, std::string(4, '\0'), "damaged"}};
  for (const auto& [flag, section, at, bytes, cause] : cases) {
    SCOPED_TRACE(fmt::format("{} {}+{}", flag, section, at));
    build({"-g", flag});
    expect_read();
    overwrite("app", section, at, bytes);
    expect_unread(cause);
  }
}

TEST_F(UnreadDwarf, DebugFiles) {
  build({"-g", "-Wl,--build-id"});
  strip_to_debug_file();
  expect_read();
  scratch_.write("app.debug", read_file(tool("sdt-list")));
  expect_unread("app.debug: belongs to another build");
  scratch_.write("app.debug", "text");
  expect_unread("not an ELF file");
  replace_by_fifo("app.debug");
  expect_unread("is a FIFO");
  remove("app.debug");
  expect_unread("app.debug is missing");
  options_.env = {"SDT_DEBUG_PATH=" + scratch_.path()};
  expect_unread("SDT_DEBUG_PATH has no debug file");
}

TEST_F(UnreadDwarf, ASparseDebugFileIsNotReadToItsEnd) {
  build({"-g", "-Wl,--build-id=none"});
  strip_to_debug_file();
  expect_read();
  std::filesystem::resize_file(scratch_ / "app.debug", std::uint64_t{9} << 30);
  expect_unread("too large");
}

TEST_F(UnreadDwarf, FilesThatNeverHadAnyOrThatADistributionStrippedAreQuiet) {
  build({"-Wl,--build-id"});
  EXPECT_EQ(warnings_of(list_app(scratch_, ":book:entry")), "");
  const std::string name = ElfFile(scratch_ / "app").build_id().substr(2) + ".debug";
  strip_to_debug_file(name);
  remove(name);
  EXPECT_EQ(warnings_of(list_app(scratch_, ":book:entry")), "");
  REQUIRE_FILE("/bin/bash");
  EXPECT_EQ(warnings_of(run({tool("sdt-list"), "-e", ":main:entry", "/bin/bash"})), "");
}

}  // namespace
}  // namespace sdt::test
