#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/files.h"
#include "edition/archive.h"
#include "edition/compile_command.h"
#include "edition/patch.h"
#include "edition/store.h"

namespace sdt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(EditionChecksum, IsZlibsCrc32) {
  EXPECT_EQ(checksum(""), 0U);
  EXPECT_EQ(checksum("123456789"), 0xcbf43926U);
  EXPECT_EQ(checksum("The quick brown fox jumps over the lazy dog"), 0x414fa339U);
}

// Spelled out, since files in this layout are read for good.
TEST(EditionStore, ReadsAndWritesVersionOne) {
  using namespace std::string_literals;
  const std::string list = "\1\0\0\0"s + "\0\0\0\0"s + "k8\0"s + "\1\0\0\0"s + std::string(28, 0) +
                           "\0\1\0\0\0\0\0\0"s + "\2\0\0\0\0\0\0\0"s;
  std::string section = "SDT-CPUS\1\0\0\0"s;
  append_number(section, checksum(list), 4);
  section += "\x3b\0\0\0\0\0\0\0"s + list + "ab\0\0\0"s;

  const auto store = EditionStore::parse(section, "file");
  ASSERT_THAT(store.names(), ElementsAre("k8"));
  EXPECT_THAT(store.editions[0].needs.names(), ElementsAre("sse3"));
  EXPECT_EQ(store.editions[0].size, 256U);
  EXPECT_EQ(store.editions[0].patch, "ab");
  EXPECT_EQ(store.serialize(), section);
}

TEST(EditionStore, NoticesAnyChangedByteOrCut) {
  const std::string packed = pack_object("an object");
  const std::string section = EditionStore{{{.name = "one", .patch = packed}}}.serialize();
  const auto read = [](const std::string& bytes) {
    return unpack_object(EditionStore::parse(bytes, "file").editions[0].patch, {"file", "it"});
  };
  EXPECT_EQ(read(section), "an object");
  for (std::size_t i = 0; i < section.size(); ++i) {
    std::string changed = section;
    changed[i] ^= 0x10;
    EXPECT_THROW(read(changed), Error) << i;
    EXPECT_THROW(read(section.substr(0, std::min(i, section.size() - 8))), Error) << i;
  }
}

TEST(EditionStore, RefusesANameThatCouldLeaveTheCache) {
  for (const char* name : {"..", "a/b", ""}) {
    const std::string section = EditionStore{{{.name = name}}}.serialize();
    EXPECT_THAT([&] { EditionStore::parse(section, "file"); },
                ThrowsMessage<Error>(HasSubstr("damaged")));
  }
}

TEST(CpuFeatures, AvxAlsoNeedsTheKernelsSupport) {
  const auto needs = CpuFeatures::of_macros("#define __AVX__ 1\n#define __SGX__ 1\n");
  EXPECT_THAT(needs.names(), ElementsAre("avx", "ymm-state"));
  CpuFeatures cpu = needs;
  EXPECT_TRUE(cpu.covers(needs));
  cpu.words[SDT_CPU_XCR0] = 0x03;
  EXPECT_FALSE(cpu.covers(needs));
}

TEST(CpuFeatures, Avx10Point2IsMoreThanAllOfAvx512) {
  const std::string granite =
      "#define __AVX__ 1\n#define __AVX512F__ 1\n#define __AVX512FP16__ 1\n#define __AVX10_1__ 1\n";
  const std::string diamond = granite + "#define __AVX10_2__ 1\n";
  EXPECT_THAT(CpuFeatures::of_macros(diamond).without(CpuFeatures::of_macros(granite)).names(),
              ElementsAre("avx10.2"));
  EXPECT_THAT(CpuFeatures::unknown_in(diamond), ElementsAre());
  EXPECT_THAT(CpuFeatures::unknown_in(diamond + "#define __AVX10_3__ 1\n"),
              ElementsAre("__AVX10_3__"));
}

TEST(Archive, GivesShortAndLongNamesAndNoticesACut) {
  const auto header = [](std::string_view name, int size) {
    return fmt::format("{:48}{:<10}`\n", name, size);
  };
  const std::string tables = "!<arch>\n" + header("/", 2) + "00" + header("//", 10) + "longer.o/\n";
  const std::string archive = tables + header("a.o/", 3) + "odd\n" + header("/0", 4) + "even";
  EXPECT_THAT(
      archive_members(archive, "file"),
      ElementsAre(testing::FieldsAre("a.o", "odd"), testing::FieldsAre("longer.o", "even")));
  for (const std::string& damaged : {archive.substr(0, archive.size() - 1), archive + "more",
                                     tables + header("/10", 0), tables + header("a.o/", -1)}) {
    EXPECT_THAT([&] { archive_members(damaged, "file"); },
                ThrowsMessage<Error>(HasSubstr("damaged static library")));
  }
}

TEST(CompileCommand, TellsInputsFromTheValuesOfFlags) {
  using Role = CompileCommand::Role;
  const auto command = CompileCommand::parse(
      {"ccache", "cc", "-include", "x.c", "a.c", "-march=native", "-MF", "a.d", "-x", "c++", "b.h",
       "-xnone", "c.o", "-l", "m", "d.a", "-Wl,a,b", "-oout"});
  EXPECT_THAT(command.compiler, ElementsAre("ccache", "cc"));
  EXPECT_THAT(command.words_of(Role::kFlag), ElementsAre("-include", "x.c", "-Wl,a,b"));
  EXPECT_THAT(command.words_of(Role::kDependencyFlag), ElementsAre("-MF", "a.d"));
  EXPECT_THAT(command.words_of(Role::kSource), ElementsAre("a.c", "b.h"));
  EXPECT_THAT(command.words_of(Role::kObject), ElementsAre("c.o"));
  EXPECT_THAT(command.words_of(Role::kLibrary), ElementsAre("-l", "m", "d.a"));
  EXPECT_THAT(command.linker_arguments(), ElementsAre("a", "b"));
  EXPECT_EQ(command.output, "out");
  EXPECT_THROW(CompileCommand::parse({"make", "all"}), UsageError);
  EXPECT_THROW(CompileCommand::parse({"cc", "-S", "a.c"}), UsageError);
}

}  // namespace
}  // namespace sdt
