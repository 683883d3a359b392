// The offsets that sdt-list gives, judged by readelf, objdump and the file's own bytes.
#include <fmt/format.h>

#include <set>

#include "base/files.h"
#include "base/text.h"
#include "commands/markers/listing.h"

namespace sdt::test {
namespace {

using testing::HasSubstr;

// Each as "provider name address semaphore operands".
std::set<std::string> notes_by_readelf(const std::string& path) {
  std::set<std::string> notes;
  std::string note;
  for (const std::string& line : lines(run({"readelf", "-n", path}).out)) {
    std::string_view text = trim(line);
    if (consume(text, "Provider: ")) {
      note = text;
    } else if (consume(text, "Name: ")) {
      note += fmt::format(" {}", text);
    } else if (consume(text, "Location: ")) {
      note += fmt::format(" {:x} {:x}", from_hex(text), from_hex(text.substr(text.rfind(' '))));
    } else if (consume(text, "Arguments:")) {
      notes.insert(note + std::string(text));
    }
  }
  return notes;
}

std::set<std::string> notes_by_us(const json& markers) {
  std::set<std::string> notes;
  for (const json& marker : markers) {
    const json& semaphore = marker["semaphore"];
    std::string note = fmt::format("{} {} {:x} {:x}", marker["provider"].get<std::string>(),
                                   marker["name"].get<std::string>(), from_hex(marker["address"]),
                                   semaphore.is_null() ? 0 : from_hex(semaphore["address"]));
    for (const json& arg : marker["args"]) note += " " + arg["spec"].get<std::string>();
    notes.insert(note);
  }
  return notes;
}

struct SectionPlace {
  std::uint64_t address = 0;
  std::uint64_t offset = 0;
};

SectionPlace section_place(const std::string& path, const std::string& name) {
  const std::string headers = output_of({"readelf", "-SW", path});
  std::istringstream row(headers.substr(headers.find(" " + name + " ")));
  std::string ignored;
  SectionPlace place;
  row >> ignored >> ignored >> std::hex >> place.address >> place.offset;
  return place;
}

TEST(Resolver, AgreesWithReadelfOnTheSystemsFiles) {
  const Command trees =
      wants_full_matrix() ? Command{"/usr"} : Command{"/usr/bin", "/usr/lib/x86_64-linux-gnu"};
  std::size_t compared = 0;
  for (const json& file : listed_files(trees)) {
    if (file["type"] == "ET_REL" || file["prelinked"] == true) continue;
    EXPECT_EQ(notes_by_us(file["markers"]), notes_by_readelf(file["path"])) << file["path"];
    ++compared;
  }
  EXPECT_GT(compared, 0) << "libstdc++ alone has markers";
}

TEST(Resolver, ReadsDebiansPostgres) {
  const std::string postgres = "/usr/lib/postgresql/15/bin/postgres";
  REQUIRE_FILE(postgres);
  const json markers = listed_markers({postgres});
  const std::string bytes = read_file(postgres);
  std::set<std::string> names;
  for (const json& marker : markers) {
    names.insert(marker["name"].get<std::string>());
    EXPECT_EQ(bytes.at(from_hex(marker["offset"])), '\x90');
  }
  EXPECT_EQ(markers.size(), 71);
  EXPECT_EQ(names.size(), 57);
  EXPECT_EQ(notes_by_us(markers), notes_by_readelf(postgres));
}

// offset = offset of .stapsdt.base + (the note's address - the note's base)
TEST(Resolver, AgreesWithTheClassicRuleWhereThatHolds) {
  const auto expect_classic = [](const std::string& path, const std::string& as_linked) {
    const auto classic = section_place(path, ".stapsdt.base").offset +
                         from_hex(listed_markers({as_linked})[0]["address"]) -
                         section_place(as_linked, ".stapsdt.base").address;
    EXPECT_EQ(from_hex(listed_markers({path})[0]["offset"]), classic) << path;
  };
  expect_classic(marker_fixture("shapes"), marker_fixture("shapes"));
  expect_classic(marker_fixture("prelinked.so"), marker_fixture("plugin.so"));
}

TEST(Resolver, PlacesSiteAndSemaphoreEachThroughItsOwnSegment) {
  for (const std::string layout : {"bfd", "gold", "lld", "mold", "static", "separate"}) {
    const std::string path = marker_fixture("gated-" + layout);
    const json marker = listed_markers({"-e", "valve:flow", path}).at(0);
    const SectionPlace text = section_place(path, ".text");
    EXPECT_EQ(from_hex(marker["offset"]) - text.offset, from_hex(marker["address"]) - text.address)
        << layout;
    EXPECT_EQ(from_hex(marker["semaphore"]["offset"]), section_place(path, ".probes").offset)
        << layout;
    EXPECT_EQ(marker["warnings"].size(), layout == "lld" || layout == "mold" ? 1 : 0) << layout;
  }
  EXPECT_EQ(
      listed_markers({"-e", "valve:flow", marker_fixture("gated-bss")})[0]["semaphore"]["offset"],
      nullptr);
}

TEST(Resolver, CorrectsAPrelinkedLibrary) {
  const json before = listed_files({marker_fixture("plugin.so")})[0];
  const json after = listed_files({marker_fixture("prelinked.so")})[0];
  EXPECT_EQ(before["prelinked"], false);
  EXPECT_EQ(after["prelinked"], true);
  EXPECT_EQ(notes_by_readelf(marker_fixture("prelinked.so")),
            notes_by_readelf(marker_fixture("plugin.so")));
  for (const char* place : {"/markers/0", "/markers/0/semaphore"}) {
    const json::json_pointer at(place);
    EXPECT_EQ(from_hex(after[at]["address"]), from_hex(before[at]["address"]) + 0x3000000000);
    EXPECT_EQ(after[at]["offset"], before[at]["offset"]);
  }
}

TEST(Resolver, GivesADeadNoteNoOffset) {
  for (const std::string linker : {"lld", "mold"}) {
    const std::string path = marker_fixture("collected-" + linker);
    const json dead = listed_markers({"-e", "sweep:unused", path}).at(0);
    EXPECT_EQ(dead["offset"], nullptr);
    EXPECT_THAT(dead["problem"].get<std::string>(), HasSubstr("linker dropped"));
    EXPECT_EQ(listed_markers({"-e", "sweep:used", path}).at(0)["problem"], nullptr);
  }
}

TEST(Resolver, SeesThroughADeadNoteThatLandsOnTheByteOfANop) {
  for (const char* name : {"stray-lld", "stray-stripped"}) {
    const json stray = listed_markers({marker_fixture(name)}).at(0);
    EXPECT_EQ(stray["offset"], nullptr);
    EXPECT_THAT(stray["problem"].dump(), HasSubstr("inside another instruction")) << name;
  }
}

TEST(Resolver, KeepsGoodNotesAmongBadOnes) {
  const Result result = run({tool("sdt-list"), marker_fixture("odd-notes")});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(lines(result.err),
              testing::ElementsAre(HasSubstr("skipped 2"), HasSubstr("malformed after")));
  const json markers = json::parse(result.out)["files"][0]["markers"];
  ASSERT_EQ(markers.size(), 8);
  for (std::size_t i = 0; i < markers.size(); ++i) {
    const bool is_good = markers[i]["provider"] == "good";
    EXPECT_EQ(markers[i]["problem"].is_null(), is_good) << markers[i];
    EXPECT_EQ(markers[i]["offset"],
              is_good ? json(fmt::format("{:#x}", from_hex(markers[0]["offset"]) + i)) : json());
  }
  EXPECT_EQ(markers[3]["semaphore"], nullptr) << "code is no semaphore";
}

struct Abroad {
  const char* triplet;
  const char* machine;
  std::string nop;
};

class ForeignFile : public testing::TestWithParam<Abroad> {};

TEST_P(ForeignFile, ResolvesFromThisHost) {
  const std::string compiler = std::string(GetParam().triplet) + "-gcc";
  REQUIRE_PROGRAM(compiler);
  const Scratch scratch;
  output_of({compiler, "-O2", "-fPIC", "-shared", "-idirafter", "/usr/include/x86_64-linux-gnu",
             source_path("fixtures/markers/foreign.c"), "-o", scratch / "lib.so"});
  const json file = listed_files({scratch / "lib.so"}).at(0);
  const json& marker = file["markers"].at(0);
  EXPECT_EQ(file["machine"], GetParam().machine);
  EXPECT_EQ(notes_by_us(file["markers"]), notes_by_readelf(scratch / "lib.so"));
  EXPECT_EQ(read_file(scratch / "lib.so").substr(from_hex(marker["offset"]), GetParam().nop.size()),
            GetParam().nop);
  ASSERT_EQ(marker["args"].size(), 3);
  for (const json& arg : marker["args"]) EXPECT_FALSE(arg.contains("unavailable")) << arg;
}

using namespace std::string_literals;
INSTANTIATE_TEST_SUITE_P(
    , ForeignFile,
    testing::Values(Abroad{"i686-linux-gnu", "i386", "\x90"},
                    Abroad{"aarch64-linux-gnu", "aarch64", "\x1f\x20\x03\xd5"},
                    Abroad{"arm-linux-gnueabihf", "arm", "\x00\xbf"s},
                    Abroad{"riscv64-linux-gnu", "riscv64", "\x01\x00"s},
                    Abroad{"powerpc64-linux-gnu", "ppc64", "\x60\x00\x00\x00"s},
                    Abroad{"powerpc64le-linux-gnu", "ppc64le", "\x00\x00\x00\x60"s},
                    Abroad{"s390x-linux-gnu", "s390x", "\x47\x00\x00\x00"s}),
    [](const auto& each) { return each.param.machine; });

}  // namespace
}  // namespace sdt::test
