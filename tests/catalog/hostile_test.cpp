// Files and directories that another user has made to mislead a command that runs as root.
#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <functional>

#include "commands/markers/attaching.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

constexpr std::uint64_t kHoleStart = 1 << 20;
constexpr std::uint64_t kHole = std::uint64_t{2} << 30;

// A copy of a library that ends in a hole, with its headers changed.
std::string with_a_hole(
    const Scratch& scratch, const std::function<void(Elf64_Shdr&, std::string_view)>& edit_section,
    const std::function<void(Elf64_Phdr&)>& edit_segment = [](auto&) {}) {
  std::string image = read_file(fixture("catalog/libpacked.so"));
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(image.data());
  const std::span sections(reinterpret_cast<Elf64_Shdr*>(&image[header.e_shoff]), header.e_shnum);
  for (Elf64_Shdr& section : sections) {
    edit_section(section, &image[sections[header.e_shstrndx].sh_offset + section.sh_name]);
  }
  for (Elf64_Phdr& segment :
       std::span(reinterpret_cast<Elf64_Phdr*>(&image[header.e_phoff]), header.e_phnum)) {
    edit_segment(segment);
  }
  std::string path = scratch.write("sparse.so", image);
  std::filesystem::resize_file(path, kHoleStart + kHole);
  return path;
}

TEST(HostileFiles, ATableInAHoleIsReadOnlyUpToABound) {
  const struct {
    std::string_view section;
    const char* want;
  } cases[] = {{".symtab", "symbols would take more than 1 GiB"},
               {".rela.dyn", "relocations would take more than 1 GiB"},
               {".note.stapsdt", "notes are malformed after the first 2097152"}};
  for (const auto& c : cases) {
    const Scratch scratch;
    const std::string path = with_a_hole(scratch, [&](Elf64_Shdr& section, std::string_view name) {
      if (name != c.section) return;
      section.sh_offset = kHoleStart;
      section.sh_size = kHole / 24 * 24;
    });
    const Result result = run({tool("sdt-list"), "-e", "::*", path});
    EXPECT_THAT(result.out + result.err, HasSubstr(c.want));
  }
}

TEST(HostileFiles, CodeInAHoleIsNotAnalysed) {
  const Scratch scratch;
  const std::string path = with_a_hole(
      scratch, [](auto&, auto) {},
      [](Elf64_Phdr& segment) {
        if ((segment.p_flags & PF_X) != 0) segment.p_filesz = segment.p_memsz = kHole;
      });
  EXPECT_THAT(run({tool("sdt-list"), "-e", "::*", path}).err, HasSubstr("past 2 GiB"));
}

std::string assemble(const Scratch& scratch, const std::string& name, const std::string& code) {
  const std::string source = scratch.write(
      "code.s", ".type " + name + ", @function\n" + name + ":\n" + code + "\nret\n.size " + name +
                    ", . - " + name + "\n.type small, @function\nsmall: ret\n");
  output_of({"cc", "-shared", "-nostdlib", "-o", scratch / "code.so", source});
  return scratch / "code.so";
}

TEST(HostileFiles, AHugeFunctionHasAProblemAndTheOthersTheirProbes) {
  REQUIRE_PROGRAM("cc");
  for (const char* code : {".fill 1100000, 1, 0x90", ".fill 17000000, 1, 0xc3"}) {
    const Scratch scratch;
    const json probes =
        listed_files({"-e", "::entry", assemble(scratch, "huge", code)}).at(0).at("probes");
    ASSERT_EQ(probes.size(), 2U);
    EXPECT_THAT(probes[0].dump(), HasSubstr("too large to analyse"));
    EXPECT_THAT(probes[1].dump(), testing::Not(HasSubstr("too large")));
  }
}

TEST(HostileFiles, ANameThatDoublesAsItIsDemangledStaysMangled) {
  REQUIRE_PROGRAM("cc");
  // f(p<int, int>, p<that, that>, ...), which comes to hundreds of gigabytes.
  std::string name = "_Z1f1pIiiE";
  for (const char last : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    name += std::string("S_IS") + last + "_S" + last + "_E";
  }
  const Scratch scratch;
  const auto listing = [&](const std::string& symbol) {
    return output_of({tool("sdt-list"), "-e", "::entry", assemble(scratch, symbol, "")});
  };
  EXPECT_THAT(listing(name.substr(0, 20)),
              HasSubstr("f(p<int, int>, p<p<int, int>, p<int, int> >)"));
  EXPECT_THAT(listing(name), HasSubstr(name));
}

TEST_F(Attach, APathThatAnotherUserCanRedirectIsNotGivenToTheKernel) {
  ::chmod(scratch_.path().c_str(), 0755);
  const std::string ours = scratch_.copy(fixture("catalog/libpacked.so"));
  const std::string theirs = scratch_.copy(fixture("catalog/mapper"), "home/mapper");
  ASSERT_EQ(::chown((scratch_ / "home").c_str(), 65534, 65534), 0);
  EXPECT_EQ(attach({ours}).status, 0);
  EXPECT_EQ(attach({theirs}).status, 0);
  EXPECT_THAT(defined(), testing::ElementsAre(HasSubstr(ours), HasSubstr(" /proc/self/fd/")));
  EXPECT_THAT(attach({"--dry-run", theirs}).out, HasSubstr(theirs));
}

TEST_F(Attach, ADirectoryThatOnlyLooksLikeTracefsIsNotWrittenTo) {
  const std::string victim = scratch_.write("victim", "");
  std::filesystem::create_symlink(victim, scratch_ / "uprobe_events");
  expect_refusal(attach({"--tracefs", scratch_.path(), scratch_.copy(fixture("catalog/mapper"))}),
                 1, "not a mount of tracefs");
  EXPECT_EQ(read_file(victim), "");
}

TEST_F(Attach, ARecordThatAnotherUserCanChangeIsRefused) {
  REQUIRE_PROGRAM("unshare");
  const std::string app = scratch_.copy(fixture("catalog/mapper"));
  const std::vector<std::string> plants = {"mkdir /run/sdt && chown 65534 /run/sdt",
                                           "mkdir -m 777 /run/sdt",
                                           "ln -s " + scratch_.path() + " /run/sdt"};
  for (const std::string& plant : plants) {
    expect_refusal(run({"unshare", "--mount", "sh", "-c",
                        "mount -t tmpfs run /run && " + plant + " && exec \"$@\"", "sh",
                        tool("sdt-attach"), "--group", group_, app}),
                   1, "/run/sdt");
  }
  EXPECT_FALSE(has_file(scratch_ / "events"));
}

}  // namespace
}  // namespace sdt::test
