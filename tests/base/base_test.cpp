#include <fnmatch.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>
#include <random>

#include "base/byte_reader.h"
#include "base/destination.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "report/json_writer.h"
#include "report/table.h"
#include "support/scratch.h"

namespace sdt::test {
namespace {

using testing::ElementsAre;

std::string random_text(std::mt19937& random, std::string_view alphabet, std::size_t longest) {
  std::string text(random() % (longest + 1), ' ');
  for (char& c : text) c = alphabet[random() % alphabet.size()];
  return text;
}

TEST(Printable, EscapesWhatATerminalActsOn) {
  const struct {
    const char* why;
    std::string_view text;
    std::string_view want;
  } cases[] = {
      {"UTF-8 stays", "caf\xc3\xa9 \xf0\x9f\x8d\xb5", "caf\xc3\xa9 \xf0\x9f\x8d\xb5"},
      {"an escape sequence", "\x1b[2J", "\\x1b[2J"},
      {"line ends", "a\r\nb", "a\\x0d\\nb"},
      {"the one-character CSI", "\xc2\x9b", "\\xc2\\x9b"},
      {"a direction override", "\xe2\x80\xae\xe2\x80\xac", "\\xe2\\x80\\xae\\xe2\\x80\\xac"},
      {"an overlong escape", "\xc0\x9b", "\\xc0\\x9b"},
      {"a surrogate", "\xed\xa0\x80", "\\xed\\xa0\\x80"},
      {"a cut character", "a\xe2\x82", "a\\xe2\\x82"}};
  for (const auto& c : cases) EXPECT_EQ(printable(c.text), c.want) << c.why;
}

TEST(JsonString, IsValidForAnyBytesAndKeepsValidText) {
  std::mt19937 random(1);
  const std::string alphabet =
      std::string("a\"\\\n\x1b\x7f\xc2\x9b\xe2\x80\xa8\xed\xf0\x9f\xff") + '\0';
  for (int i = 0; i < 3000; ++i) {
    const std::string text = random_text(random, alphabet, 6);
    std::string json;
    JsonWriter(json).string(text);
    const auto parsed = nlohmann::json::parse(json).get<std::string>();
    EXPECT_EQ(printable(json), json);
    if (parsed.find("\xef\xbf\xbd") == std::string::npos) {
      EXPECT_EQ(parsed, text);
    } else {
      EXPECT_ANY_THROW(nlohmann::json(text).dump())
          << "valid text was replaced: " << printable(text);
    }
  }
}

TEST(Glob, AgreesWithFnmatch) {
  std::mt19937 random(2);
  for (int i = 0; i < 5000; ++i) {
    const std::string pattern = random_text(random, "ab*?", 6);
    const std::string text = random_text(random, "ab*", 7);
    EXPECT_EQ(glob_match(pattern, text), ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0)
        << pattern << " " << text;
  }
}

TEST(NearNames, OffersTheNearestFirstAndNothingFar) {
  EXPECT_THAT(near_names("shop:chekout", {"db:query", "shop:checkouts", "shop:checkout"}),
              ElementsAre("shop:checkout", "shop:checkouts"));
}

TEST(ByteReader, ReadsEitherOrderAndStopsAtTheEnd) {
  const Bytes bytes = as_bytes(
      "\x01\xfe"
      "ab");
  EXPECT_EQ(ByteReader(bytes, true).number(2), 0x01fe);
  EXPECT_EQ(ByteReader(bytes, false).signed_number(2), -511);
  ByteReader reader(bytes);
  EXPECT_EQ(reader.c_string(), "") << "no terminator";
  EXPECT_FALSE(reader.ok());
}

TEST(ReplaceFile, KeepsModeAndLinks) {
  const Scratch scratch;
  const std::string file = scratch.write("file", "old");
  ASSERT_EQ(::chmod(file.c_str(), 0751), 0);
  ASSERT_EQ(::symlink("file", (scratch / "link").c_str()), 0);
  replace_file(scratch / "link", "new");
  struct stat status {};
  ASSERT_EQ(::lstat(file.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 07777, 0751);
  EXPECT_EQ(read_file(file), "new");
  EXPECT_THAT(directory_entries(scratch.path()), ElementsAre("file", "link"));
}

TEST(ReplaceFile, NeverReplacesALinkItself) {
  const Scratch scratch;
  const UniqueFd deleted = open_regular_file(scratch.write("gone", ""));
  ASSERT_EQ(::unlink((scratch / "gone").c_str()), 0);
  for (const std::string& destination : {fd_path(deleted.get()), scratch / "gone"}) {
    ASSERT_EQ(::symlink(destination.c_str(), (scratch / "link").c_str()), 0);
    EXPECT_THROW(replace_file(scratch / "link", "new"), Error) << destination;
    ASSERT_EQ(::unlink((scratch / "link").c_str()), 0);
  }
}

TEST(ReplaceFile, LeavesTheOldFileAndNothingElseWhenWritingFails) {
  const Scratch scratch;
  const std::string file = scratch.write("file", "old");
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tiny{2, before.rlim_max};
  ::setrlimit(RLIMIT_FSIZE, &tiny);
  EXPECT_THROW(replace_file(file, "too long"), Error);
  ::setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(read_file(file), "old");
  EXPECT_THAT(directory_entries(scratch.path()), ElementsAre("file"));
}

TEST(Table, AlignsByCharactersAndEscapesCells) {
  const Scratch scratch;
  Output output(scratch / "table");
  Table table(output, {{"NAME"}, {"N", true}, {"NOTE"}});
  table.add({"caf\xc3\xa9", "100", ""});
  table.add({"a\nb", "7", "x"});
  table.finish();
  output.flush();
  EXPECT_EQ(read_file(scratch / "table"), "NAME    N  NOTE\ncaf\xc3\xa9  100\na\\nb    7  x\n");
}

}  // namespace
}  // namespace sdt::test
